package postgres

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
)

var midCopy = position{
	name: "public.pairs", offset: 299, stop: connector.Unbounded,
	origin: origin{cluster: "77", table: 5, slot: "s", publication: "p", madeSlot: true},
	lsn:    300, skip: 2, copying: true,
	cursor: cursor{rows: 3, order: []string{"id"}, after: []string{"9"}, horizon: 7, stamp: -1},
}

func TestPositionKeepsItsStoredForm(t *testing.T) {
	const stored = "\x01" + "\x0277\x05\x01s\x01p\x01" + "\xac\x02\x02\x01\x00" + "\x06\x01\x02id\x01\x019\x07\x01"
	partition := connector.Partition{Name: "public.pairs", Offset: 299, Stop: connector.Unbounded, Identity: stored}
	assert.Equal(t, partition, midCopy.partition())
	got, err := decodePosition([]connector.Partition{partition})
	require.NoError(t, err)
	assert.Equal(t, midCopy, got)
}

func TestDamagedPositionsAreRefused(t *testing.T) {
	whole := midCopy.partition()
	damaged := []string{whole.Identity + "x", "\x02" + whole.Identity[1:]}
	for n := range len(whole.Identity) {
		damaged = append(damaged, whole.Identity[:n])
	}
	for _, identity := range damaged {
		_, err := decodePosition([]connector.Partition{{Name: whole.Name, Identity: identity}})
		assert.ErrorContains(t, err, "the position in public.pairs", "%q", identity)
	}
	_, err := decodePosition(nil)
	assert.ErrorContains(t, err, "0 partitions")
}

func TestSlotMustHoldThePosition(t *testing.T) {
	assert.NoError(t, slot{exists: true, usable: true, confirmed: 300}.checkHolds(300))
	for want, s := range map[string]slot{
		"is gone":              {},
		"and with it":          {exists: true},
		"has been invalidated": {exists: true, usable: true, lost: true},
		"is confirmed up to":   {exists: true, usable: true, confirmed: 301},
	} {
		assert.ErrorContains(t, s.checkHolds(300), want)
	}
}

func TestOnlyTheReadersOwnPositionsConfirmTheSlot(t *testing.T) {
	r := &cdcReader{origin: midCopy.origin, progress: newProgress()}
	commit := func(p position) { r.Commit([]connector.Partition{p.partition()}) }
	commit(midCopy.following(500, 4))
	commit(midCopy)
	foreign := midCopy.following(900, 0)
	foreign.slot = "another"
	commit(foreign)
	assert.EqualValues(t, 500, r.progress.confirmable())
}

func TestAnEndAmongOtherTablesChangesIsTheLastChunk(t *testing.T) {
	p := newProgress()
	require.False(t, p.pass(500, 300))
	offset, scanned := p.end(context.Background(), 500, 0)
	assert.Equal(t, []any{int64(300), true}, []any{offset, scanned})

	// An end that is not read yet is owed a chunk, even if the table has no change before it.
	offset, scanned = p.end(context.Background(), 700, 0)
	assert.Equal(t, []any{int64(700), false}, []any{offset, scanned})
	assert.False(t, p.pass(600, 300))
	assert.True(t, p.pass(700, 300))
	assert.False(t, p.pass(700, 700))
}
