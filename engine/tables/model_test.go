package tables

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// follower is a job that reads the table, and applies its changes strictly.
type follower struct {
	name string
	spec connector.ReadSpec
	at   connector.Partition
	rows []row
}

type model struct {
	config    checkpoint.Config
	store     *Store
	table     *Def
	rows      []row
	written   []row // every version, in order; only while no key was ever deleted
	deleted   bool
	followers []*follower
	serial    int
}

func (m *model) index(rows []row, key int64) int {
	if m.table.Key == nil {
		return -1
	}
	return slices.IndexFunc(rows, func(r row) bool { return r.key == key })
}

func (m *model) newRow(t *rapid.T, key int64) row {
	m.serial++
	return row{key, fmt.Sprint(m.serial), int64(m.serial + rapid.IntRange(-8, 2).Draw(t, "skew"))}
}

func (m *model) open(t *rapid.T) {
	var err error
	m.store, err = Open(ctx, m.config)
	require.NoError(t, err)
	for _, f := range m.followers {
		m.store.Hold(f.name, m.table.ID, f.at.Offset)
	}
}

func (m *model) insert(t *rapid.T) {
	var rows []row
	for _, key := range rapid.SliceOfN(rapid.Int64Range(0, 7), 1, 6).Draw(t, "keys") {
		r := m.newRow(t, key)
		if rows = append(rows, r); m.index(m.rows, key) >= 0 {
			m.rows[m.index(m.rows, key)] = r
		} else {
			m.rows = append(m.rows, r)
		}
	}
	m.written = append(m.written, rows...)
	insert(t, m.store, m.table, rows...)
}

func (m *model) choose(t *rapid.T, tx *Tx) (chosen []change, others []row) {
	for _, c := range readAll(t, inTx(t, tx).Source(m.table), present) {
		if rapid.Bool().Draw(t, "chosen") {
			chosen = append(chosen, c)
		} else {
			others = append(others, c.row)
		}
	}
	return chosen, others
}

func (m *model) delete(t *rapid.T) {
	require.NoError(t, m.store.Update(ctx, func(tx *Tx) error {
		var chosen []change
		chosen, m.rows = m.choose(t, tx)
		m.deleted = m.deleted || len(chosen) > 0
		return tx.Delete(m.table, idsOf(chosen))
	}))
}

func (m *model) replace(t *rapid.T) {
	var want, rows []row
	unique, shift := true, rapid.Int64Range(-1, 2).Draw(t, "shift")
	err := m.store.Update(ctx, func(tx *Tx) error {
		var chosen []change
		chosen, want = m.choose(t, tx)
		for _, c := range chosen {
			r := m.newRow(t, c.key+shift)
			if shift == 2 {
				r.key = rapid.Int64Range(0, 9).Draw(t, "key")
			}
			unique = unique && m.index(want, r.key) < 0
			want, rows = append(want, r), append(rows, r)
		}
		return tx.Replace(m.table, idsOf(chosen), batch(rows...))
	})
	if !unique {
		requireCode(t, sqlerr.UniqueViolation, err)
		return
	}
	require.NoError(t, err)
	m.rows, m.written, m.deleted = want, append(m.written, rows...), m.deleted || shift != 0 && len(rows) > 0
}

func (m *model) abort(t *rapid.T) {
	stop := errors.New("stop")
	require.Equal(t, stop, m.store.Update(ctx, func(tx *Tx) error {
		chosen, _ := m.choose(t, tx)
		require.NoError(t, tx.Delete(m.table, idsOf(chosen)))
		require.NoError(t, tx.Insert(m.table, batch(m.newRow(t, 1), m.newRow(t, 2))))
		if rapid.Bool().Draw(t, "drop") {
			tx.DropTable(m.table.ID)
		}
		return stop
	}))
}

func (m *model) follow(t *rapid.T) {
	if len(m.followers) == 3 {
		m.store.Unhold(m.followers[0].name)
		m.followers = m.followers[1:]
	}
	m.serial++
	f := &follower{name: fmt.Sprint(m.serial), spec: connector.ReadSpec{
		BatchSize: rapid.IntRange(1, 5).Draw(t, "size"), Dimension: true, History: rapid.Bool().Draw(t, "history"),
	}}
	m.store.Hold(f.name, m.table.ID, 0)
	f.at = start(t, m.store.Source(m.table), f.spec)
	m.followers = append(m.followers, f)
}

func (m *model) step(t *rapid.T, f *follower, chunks int) {
	for _, c := range read(t, m.store.Source(m.table), f.spec, &f.at, chunks) {
		if c.kind.Removes() {
			i := slices.Index(f.rows, c.row)
			require.GreaterOrEqual(t, i, 0, "a retraction of a row that was never read")
			f.rows = slices.Delete(f.rows, i, i+1)
		} else {
			require.Negative(t, m.index(f.rows, c.key), "two rows with one key")
			f.rows = append(f.rows, c.row)
		}
	}
	m.store.Hold(f.name, m.table.ID, f.at.Offset)
}

// asOf returns the version in force: the latest at or before the time, and of equals the last.
func asOf(versions []row, key, at int64) (found row) {
	for _, v := range versions {
		if v.key == key && v.at <= at && (found.text == "" || v.at >= found.at) {
			found = v
		}
	}
	return found
}

func (m *model) check(t *rapid.T) {
	src := cutOf(t, m.store).Source(m.table)
	require.ElementsMatch(t, m.rows, rowsOf(readAll(t, src, present)))
	if !m.table.keepsHistory() || m.deleted {
		return
	}
	kept := rowsOf(slices.DeleteFunc(readAll(t, src, connector.ReadSpec{Bounded: true, Dimension: true, History: true}), func(c change) bool {
		require.NotEqual(t, vector.Delete, c.kind)
		return c.kind.Removes()
	}))
	horizon, err := src.(connector.Trimming).Horizon()
	require.NoError(t, err)
	newest := int64(-100)
	for _, v := range m.written {
		newest = max(newest, v.at)
	}
	require.LessOrEqual(t, horizon, newest-m.table.Retention.Microseconds())
	for _, v := range m.written {
		at := max(v.at, horizon)
		require.Equal(t, asOf(m.written, v.key, at), asOf(kept, v.key, at))
	}
}

func TestAgreesWithAModelThroughRestartsAndCompactions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{config: testConfig(vfs.NewMem()), table: rapid.SampledFrom([]func() *Def{versioned, keyed, keyless}).Draw(t, "table")()}
		m.table.Retention = 4 * time.Microsecond
		m.config.Settings = config.Defaults()
		_, err := m.config.Settings.Set(config.MaterializeSize.Name(), rapid.SampledFrom([]string{"500", "256mb"}).Draw(t, "materialize"), config.AtStartup)
		require.NoError(t, err)
		m.open(t)
		defer func() { require.NoError(t, m.store.Close()) }()
		actions := map[string]func(*rapid.T){
			"": m.check, "insert": m.insert, "abort": m.abort, "follow": m.follow,
			"compact": func(t *rapid.T) { require.NoError(t, m.store.Compact(ctx, []*Def{m.table})) },
			"restart": func(t *rapid.T) {
				require.NoError(t, m.store.Close())
				m.open(t)
			},
			"read": func(t *rapid.T) {
				for _, f := range m.followers {
					m.step(t, f, rapid.IntRange(0, 6).Draw(t, "chunks"))
				}
			},
		}
		if rapid.Bool().Draw(t, "deletes") {
			actions["delete"], actions["replace"] = m.delete, m.replace
		}
		t.Repeat(actions)
		for _, f := range m.followers {
			m.step(t, f, math.MaxInt)
			require.ElementsMatch(t, m.rows, f.rows)
		}
	})
}
