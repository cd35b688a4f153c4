package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireRefusal checks that a decoder's error is one of damage, and names the file.
func requireRefusal(t *testing.T, err error) {
	require.True(t, isDamage(err), "%v", err)
	require.ErrorContains(t, err, "the-file")
}

func FuzzEnvelope(f *testing.F) {
	sound := append(newHeader(kindManifest, 3).encode(), "abc"...)
	sum := sha256.Sum256(sound)
	f.Add(append(sound, sum[:]...))
	f.Add(append(newHeader(kindManifest, 1<<62).encode(), sum[:]...))
	f.Add([]byte(flinkMagic + string(filler(60))))
	f.Fuzz(func(t *testing.T, data []byte) {
		folder := testFolder()
		writeRaw(t, folder, "the-file", append([]byte{}, data...))
		payload, _, sum, err := folder.getNamed(t.Context(), "the-file", kindManifest)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		signed := data[:len(data)-sha256.Size]
		require.Equal(t, sha256.Sum256(signed), sum)
		require.Equal(t, string(signed[headerSize:]), string(payload))
	})
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(goldenManifest), true)
	f.Add([]byte(goldenManifest[:len(goldenManifest)-10]), false)
	f.Add([]byte("\x00\x00\x04../x\x00\x00"), true)
	f.Fuzz(func(t *testing.T, data []byte, second bool) {
		m, err := decodeManifest("the-file", map[bool]byte{false: 1, true: 2}[second], data)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		again, err := decodeManifest("", 2, m.encode())
		require.NoError(t, err)
		require.Equal(t, m, again)
		for _, name := range (&checkpoint{manifest: *m, segments: m.recent}).names() {
			require.Equal(t, "/dir", path.Dir(path.Dir(path.Join("/dir", name))))
		}
	})
}

func FuzzPage(f *testing.F) {
	f.Add([]byte(goldenPage))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := decodePage("the-file", data)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		again, err := decodePage("", p.encode())
		require.NoError(t, err)
		require.Equal(t, p, again)
	})
}

func FuzzBase(f *testing.F) {
	f.Add([]byte(goldenBase))
	f.Add([]byte("\x00\x01\x04../x\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := decodeBase("the-file", data)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		again, err := decodeBase("", b.encode())
		require.NoError(t, err)
		require.Equal(t, b, again)
		for _, file := range b.files {
			require.Equal(t, "/dir", path.Dir(path.Join("/dir", file.name)))
		}
	})
}

func FuzzCompressedSegment(f *testing.F) {
	f.Add([]byte(goldenPacked))
	f.Add([]byte("\x05\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if records, err := unpack("the-file", data, 1000); err != nil {
			requireRefusal(t, err)
		} else {
			require.LessOrEqual(t, len(records), 1000)
		}
		again, err := unpack("", bytes.Join(pack([][]byte{data}), nil), int64(len(data)))
		require.NoError(t, err)
		require.Equal(t, string(data), string(again))
	})
}
