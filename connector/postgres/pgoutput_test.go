package postgres

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wire writes a message. A rune is one byte, a string ends in a zero, and numbers have their own size.
func wire(fields ...any) (data []byte) {
	for _, field := range fields {
		switch x := field.(type) {
		case rune:
			data = append(data, byte(x))
		case string:
			data = append(append(data, x...), 0)
		default:
			data, _ = binary.Append(data, binary.BigEndian, x) // The others have a fixed size.
		}
	}
	return data
}

// Two values of a row that stand for no text.
const null, toasted = "<null>", "<toasted>"

func row(tag rune, values ...string) []byte {
	data := wire(tag, uint16(len(values)))
	for _, v := range values {
		switch v {
		case null:
			data = append(data, 'n')
		case toasted:
			data = append(data, 'u')
		default:
			data = append(data, wire('t', uint32(len(v)), []byte(v))...)
		}
	}
	return data
}

const pairsOID, otherOID uint32 = 5, 6

// described is the relation (id int, note text), whose identity is id or all of it.
func described(oid uint32, full bool) []byte {
	return wire('R', oid, "public", "pairs", 'd', uint16(2), true, "id", uint32(23), ^uint32(0), full, "note", uint32(25), ^uint32(0))
}

func change(kind rune, rows ...[]byte) []byte { return wire(kind, pairsOID, slices.Concat(rows...)) }

func truncate(oids ...uint32) []byte { return wire('T', uint32(len(oids)), '\x00', oids) }

// committed wraps messages in a transaction that commits at lsn, a second into the year 2000, and ends 10 further on.
func committed(lsn uint64, messages ...[]byte) [][]byte {
	const time uint64 = 1_000_000
	return slices.Concat([][]byte{wire('B', lsn, time, uint32(1))}, messages, [][]byte{wire('C', '\x00', lsn, lsn+10, time)})
}

func TestTuplesAreReadAsPglogreplReadsThem(t *testing.T) {
	values := func(tuple *pglogrepl.TupleData) (all []value) {
		if tuple != nil {
			for _, c := range tuple.Columns {
				all = append(all, value{c.DataType, c.Data})
			}
		}
		return all
	}
	for _, data := range [][]byte{
		change('U', row('N', "1", "")),
		change('U', row('K', "1", null), row('N', "2", toasted)),
		change('U', row('O', "1", "a\x00é"), row('N', "1", null)),
	} {
		theirs, err := pglogrepl.Parse(data)
		require.NoError(t, err)
		update := theirs.(*pglogrepl.UpdateMessage)
		var ours images
		require.NoError(t, ours.read(data[0], data[5:], 2))
		assert.Equal(t, images{update.OldTupleType, values(update.OldTuple), values(update.NewTuple)}, ours)
	}
}

func TestMalformedTuplesAreRefused(t *testing.T) {
	var im images
	whole := slices.Concat(row('O', "1", "old"), row('N', "1", "new"))
	for n := range len(whole) {
		assert.Error(t, im.read(updateMessage, whole[:n], 2), "cut at %d", n)
	}
	for name, data := range map[string][]byte{
		"trailing bytes":         change('I', row('N', "1", "a"), []byte{0}),
		"too few values":         change('I', row('N', "1")),
		"an old row inserted":    change('I', row('O', "1", "a")),
		"a delete of a new row":  change('D', row('N', "1", "a")),
		"a delete of nothing":    change('D', []byte{'N'}),
		"a binary value":         change('I', wire('N', uint16(2), 'n', 'b', uint32(0))),
		"a length beyond itself": change('I', wire('N', uint16(2), 'n', 't', ^uint32(0))),
	} {
		assert.ErrorIs(t, im.read(data[0], data[5:], 2), errMalformed, name)
	}
}
