package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func testFolder() folder {
	c := testConfig(vfs.NewMem())
	return c.folder()
}

func readRaw(t testing.TB, f folder, name string) []byte {
	r, _, err := f.storage.Open(t.Context(), f.path(name))
	require.NoError(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}

// writeRaw replaces an object, or with nil deletes it.
func writeRaw(t testing.TB, f folder, name string, data []byte) {
	require.NoError(t, f.delete(t.Context(), name))
	if data != nil {
		require.NoError(t, f.storage.Create(t.Context(), f.path(name), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		}))
	}
}

// The golden bytes were written out from the documented layout.
var (
	goldenRef      = ref{"data/1.log", digest(filler(32))}
	goldenRefBytes = "\x0adata/1.log\x20" + strings.Repeat("\x20", 32)
	goldenManifest = "\x07\x01w\x00" + // number, writer, parent
		"\x01\x03run" + // exists, run
		"\x02\x01a\x01f\x00\x02xy\x01b\x00" + goldenRefBytes + // parts
		"\x04\x01\x05\x00\x01o" + // confirmed, outbox
		goldenRefBytes + "\x00" + // base, page
		"\x01" + goldenRefBytes + "\x02\x06" + // recent
		"\x03\x00\x01k\x0c" + // tail, end
		"\x02\x04\x06\x08\x0a" + // statistics
		"\x02\x01\x02/p" // kept, places
	goldenPage   = goldenRefBytes + "\x01" + goldenRefBytes + "\x02\x06"
	goldenPacked = "\x05\x03\x08abc" + "\x03\x01\x00d" // two blocks, each its length and one literal
	goldenBase   = "\x04\x02\x01m\x00\x01z\x051.sst" + goldenRefBytes
)

func TestGoldenBytes(t *testing.T) {
	segments := []segment{{goldenRef, 1, 3}}
	m := &manifest{number: 7, writer: "w", statistics: statistics{1, 2, 3, 4, 5}, kept: 2, places: []string{"/p"}, body: body{
		exists: true, run: "run", confirmed: 4, base: goldenRef, recent: segments, tail: []byte("\x00\x01k"), end: 6,
		parts:  []storedPart{{"a", "f", blob{inline: []byte("xy")}}, {"b", "", blob{object: goldenRef}}},
		outbox: []storedOutput{{5, blob{inline: []byte("o")}}},
	}}
	require.Equal(t, goldenManifest, string(m.encode()))
	gotManifest, err := decodeManifest("", 2, []byte(goldenManifest))
	require.NoError(t, err)
	require.Equal(t, m, gotManifest)

	p := page{goldenRef, segments}
	require.Equal(t, goldenPage, string(p.encode()))
	gotPage, err := decodePage("", []byte(goldenPage))
	require.NoError(t, err)
	require.Equal(t, p, gotPage)

	b := base{2, []baseFile{{"m", blob{inline: []byte("z")}}, {"1.sst", blob{object: goldenRef}}}}
	require.Equal(t, goldenBase, string(b.encode()))
	gotBase, err := decodeBase("", []byte(goldenBase))
	require.NoError(t, err)
	require.Equal(t, b, gotBase)

	require.Equal(t, goldenPacked, string(bytes.Join(pack([][]byte{[]byte("abc"), nil, []byte("d")}), nil)))
	records, err := unpack("", []byte(goldenPacked), 4)
	require.NoError(t, err)
	require.Equal(t, "abcd", string(records))

	f := testFolder()
	r, err := f.put(t.Context(), dataName(3, 4, kindBlob), kindBlob, []byte("ab"), []byte("c"))
	require.NoError(t, err)
	const envelope = "ASOF\x06\x01\x00\x00\x00\x00\x00\x00\x00\x03abc"
	require.Equal(t, ref{"data/3-4.blob", sha256.Sum256([]byte(envelope))}, r)
	require.Equal(t, envelope+string(r.digest[:]), string(readRaw(t, f, r.name)))
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	c := testConfig(vfs.NewMem())
	newer := "ASOF\x01\x03\x00\x00\x00\x00\x00\x00\x00\x00"
	sum := sha256.Sum256([]byte(newer))
	writeRaw(t, c.folder(), numberedName(1, kindManifest), append([]byte(newer), sum[:]...))
	_, _, err := Open(t.Context(), c)
	require.ErrorContains(t, err, "/checkpoints/jobs/1/manifests/00000000000000000001.manifest has format version 3")
	require.Equal(t, sqlerr.FeatureNotSupported, sqlerr.From(err).Code)
}

func TestAManifestOfTheFirstFormatIsRestored(t *testing.T) {
	const first = "\x07\x01w\x00\x01\x03run" + // number, writer, parent, exists, run
		"\x01\x01a\x01f\x00\x02xy" + "\x04\x01\x05\x00\x01o" + // parts, confirmed, outbox
		"\x00\x00\x00" + "\x05\x01\x01k\x01v\x0a" // base, page, recent, tail, end
	c := testConfig(vfs.NewMem())
	envelope := string(header{kindManifest, 1, int64(len(first))}.encode()) + first
	sum := sha256.Sum256([]byte(envelope))
	writeRaw(t, c.folder(), numberedName(7, kindManifest), append([]byte(envelope), sum[:]...))
	s, contents := open(t, c)
	require.Equal(t, Contents{"run", []Part{{"a", "f", []byte("xy")}}, 4, []Output{{5, []byte("o")}}}, *contents)
	require.Equal(t, map[string]string{"k": "v"}, committed(t, s))
	require.EqualValues(t, 1, last(s).OutboxBytes)
}

func TestDataWithNoManifestIsNotAnEmptySeries(t *testing.T) {
	fs := vfs.NewMem()
	s, _ := open(t, testConfig(fs))
	commit(t, s, stepContents(1))
	require.NoError(t, s.Close())
	require.NoError(t, fs.RemoveAll(s.folder.locate(manifestFolder)))
	_, _, err := Open(t.Context(), testConfig(fs))
	require.ErrorContains(t, err, "/checkpoints/jobs/1/manifests holds no manifest")
}
