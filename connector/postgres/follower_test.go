package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// followPairs returns a follower at the place 100 of a log, whose chunks have room for two records.
func followPairs(t testing.TB, keyed bool) *follower {
	def := pairs(leastCDC)
	if !keyed {
		def.Key = nil
	}
	table, err := newCDCTable(def, connector.Env{MaxRecordSize: 100})
	require.NoError(t, err)
	at := position{name: "public.pairs", offset: 100, lsn: 100}
	f := newFeed(table, connector.ReadSpec{Columns: []int{0, 1}, BatchSize: 2}, at)
	f.chunks = make(chan *chunk, 64)
	return newFollower(f, newProgress(), &remoteTable{oid: pairsOID, label: at.name, kind: plainTable}, 0)
}

// play returns a line for each chunk that the messages complete: its rows, and the position after it.
func play(t testing.TB, f *follower, messages [][]byte) (lines []string, err error) {
	for _, m := range messages {
		err = f.take(t.Context(), m, false)
		for len(f.chunks) > 0 {
			lines = append(lines, render(t, <-f.chunks))
		}
		if err != nil {
			break
		}
	}
	return lines, err
}

func render(t testing.TB, c *chunk) string {
	defer c.Release()
	var b vector.Batch
	c.Decode(&b)
	require.Len(t, b.Changes, b.Len)
	var items []string
	for i, change := range b.Changes {
		item := [...]string{"+I", "-U", "+U", "-D", "truncate"}[change.Kind]
		for n, v := range b.Cols {
			if change.Unchanged != nil && change.Unchanged.Get(n) {
				item += " " + toasted
			} else if !v.IsNull(i) {
				item += " " + string(types.AppendText(nil, v.Type, v.Value(i)))
			}
		}
		if change.Kind == vector.UpdateBefore {
			require.Equal(t, vector.UpdateAfter, b.Kind(i+1))
		}
		items = append(items, item)
	}
	for _, reject := range b.Rejects {
		where, _ := c.Describe(reject.Record)
		items = append(items, fmt.Sprintf("%s: %v", where, reject.Err))
	}
	at, err := decodePosition([]connector.Partition{c.After()})
	require.NoError(t, err)
	require.Equal(t, at.midway(), b.MidTransaction)
	return fmt.Sprintf("%s @%d+%d", strings.Join(items, ", "), at.lsn, at.skip)
}

func TestChangesBecomeRows(t *testing.T) {
	const bad = "public.pairs change 1 of the transaction at 0/C8: "
	for _, c := range []struct {
		keyed, full bool
		message     []byte
		want        string
	}{
		{true, false, change('I', row('N', "1", "a")), "+I 1 a @210+0"},
		{true, false, change('U', row('N', "1", null)), "+I 1 @210+0"},
		{true, false, change('U', row('N', "1", toasted)), "+I 1 <toasted> @210+0"},
		{true, false, change('U', row('K', "1", null), row('N', "2", toasted)), "-U 1, +U 2 <toasted> @210+0"},
		{true, false, change('U', row('K', "1", null), row('N', toasted, "b")), "+I 1 b @210+0"},
		{true, false, change('D', row('K', "1", null)), "-D 1 @210+0"},
		{true, false, truncate(otherOID, pairsOID), "truncate @210+0"},
		{true, true, change('U', row('O', "1", "large"), row('N', "1", toasted)), "+I 1 large @210+0"},
		{false, true, change('U', row('O', "1", "a"), row('N', "1", "b")), "-U 1 a, +U 1 b @210+0"},
		{false, true, change('D', row('O', "1", "a")), "-D 1 a @210+0"},
		{false, false, change('D', row('K', "1", null)), bad + "the replica identity of public.pairs did not say"},
		{true, false, change('U', row('K', "1", null), row('N', "x", "a")), bad + `column "id": invalid input`},
		{true, false, change('I', row('N', null, "a")), bad + `column "id" is NULL`},
		{true, false, change('I', row('N', "1", strings.Repeat("x", 100))), bad + "record of 114 bytes is over the limit of 100"},
	} {
		lines, err := play(t, followPairs(t, c.keyed), committed(200, described(pairsOID, c.full), c.message))
		require.NoError(t, err)
		require.Len(t, lines, 1)
		assert.True(t, strings.HasPrefix(lines[0], c.want), "want %s\ngot  %s", c.want, lines[0])
	}
}

func TestALargeTransactionGoesOnFromEachOfItsChunks(t *testing.T) {
	messages := [][]byte{described(pairsOID, false)}
	for id := range 5 {
		messages = append(messages, change('D', row('K', fmt.Sprint(id), null)))
	}
	want := []string{"-D 0, -D 1 @200+2", "-D 2, -D 3 @200+4", "-D 4 @210+0"}
	for done := range want {
		f := followPairs(t, true)
		f.at = f.at.following(200, uint64(2*done))
		lines, err := play(t, f, committed(200, messages...))
		require.NoError(t, err)
		assert.Equal(t, want[done:], lines)
	}
}

func TestOtherTablesMoveThePositionOnlyAtAHeartbeat(t *testing.T) {
	f := followPairs(t, true)
	other := [][]byte{described(otherOID, false), wire('I', otherOID, row('N', "1", "a")), truncate(otherOID)}
	lines, err := play(t, f, committed(200, other...))
	require.NoError(t, err)
	assert.Empty(t, lines)

	f.heartbeat = 0
	lines, err = play(t, f, committed(300, other...))
	require.NoError(t, err)
	assert.Equal(t, []string{" @310+0"}, lines)

	f.progress.confirm(310)
	require.NoError(t, f.reach(t.Context(), 310, false))
	assert.Empty(t, f.chunks, "once the slot has caught up")
}

func TestCatchingUpTakesOnlyRemovalsAndKeepsThePosition(t *testing.T) {
	f := followPairs(t, true)
	f.until, f.at.copying = 300, true
	lines, err := play(t, f, slices.Concat(
		committed(200, described(pairsOID, false), change('I', row('N', "1", "a")), change('U', row('N', "2", "b")),
			change('U', row('K', "3", null), row('N', "4", "c")), change('D', row('K', "5", null))),
		committed(300, change('D', row('K', "6", null)))))
	require.ErrorIs(t, err, errCaughtUp)
	assert.Empty(t, lines)
	require.NoError(t, f.cut(t.Context(), f.at))
	assert.Equal(t, "-D 3, -D 5 @100+0", render(t, <-f.chunks))
}

func TestMessagesOutOfPlaceAreRefused(t *testing.T) {
	relation, insert := described(pairsOID, false), change('I', row('N', "1", "a"))
	for name, messages := range map[string][][]byte{
		"no relation":        committed(200, insert),
		"no transaction":     {relation, insert},
		"no begin":           committed(200)[1:],
		"another's commit":   {committed(200)[0], committed(300)[1]},
		"half a relation":    {relation[:len(relation)-1]},
		"too many truncated": committed(200, wire('T', ^uint32(0), '\x00', pairsOID)),
	} {
		_, err := play(t, followPairs(t, true), messages)
		assert.ErrorIs(t, err, errMalformed, name)
	}
}

func FuzzPgoutput(f *testing.F) {
	f.Add(true, described(pairsOID, false), change('I', row('N', "1", "a")), change('U', row('K', "1", null), row('N', "2", toasted)))
	f.Add(false, described(pairsOID, true), change('D', row('O', "1", "a")), truncate(pairsOID))
	f.Fuzz(func(t *testing.T, keyed bool, first, second, third []byte) {
		// Rendering checks that each chunk decodes to whole rows and whole updates.
		if _, err := play(t, followPairs(t, keyed), committed(200, first, second, third, second)); err != nil {
			require.ErrorIs(t, err, errMalformed)
		}
	})
}
