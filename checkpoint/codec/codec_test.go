package codec

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzDecoder reads the kinds of field that a layout lists, and then the same from what it has written back.
func FuzzDecoder(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 4}, []byte("\x01\xac\x02\x03\x01\x02ab"))
	f.Add([]byte{4}, []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte{0, 4}, []byte("\x09\x01a"))
	f.Fuzz(func(t *testing.T, layout, data []byte) {
		rewrite := func(data []byte) ([]byte, error) {
			var e Encoder
			d := NewDecoder("the input", data)
			for _, field := range layout {
				switch field % 5 {
				case 0:
					e.Uint(d.Version(3))
				case 1:
					e.Uint(d.Uint())
				case 2:
					e.Int(d.Int())
				case 3:
					e.Bool(d.Bool())
				case 4:
					e.Text(d.Text())
				}
			}
			return e.Data, d.Finish()
		}
		written, err := rewrite(data)
		if err != nil {
			require.ErrorContains(t, err, "the input")
			return
		}
		require.LessOrEqual(t, len(written), len(data))
		again, err := rewrite(written)
		require.NoError(t, err)
		require.Equal(t, written, again)
	})
}

func TestANewerVersionOfATextIsRefused(t *testing.T) {
	require.ErrorContains(t, CheckTextVersion("the position", "10:ab:3", 2), "the position has format version 10")
	for _, text := range []string{"2:ab:3", "1:", "", "x:3"} {
		require.NoError(t, CheckTextVersion("the position", text, 2), text)
	}
}
