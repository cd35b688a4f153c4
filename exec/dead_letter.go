package exec

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// DeadLetter is a record that a job could not use.
type DeadLetter struct {
	// Number counts the job's dead letters from 1.
	Number uint64
	// Source is the table that it was read from.
	Source, Position, Reason string
	Payload                  []byte
}

const (
	deadLettersID    = "dead-letters"
	deadLetterFormat = 1
)

// deadLetters numbers and measures a job's dead letters. They are in its store,
// and so are committed together with the position past them.
type deadLetters struct {
	// Those up to the number purged are gone, and size is that of the rest.
	count, purged, size uint64
}

func letterKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64(operator.Keyspace(deadLettersID), number)
}

func (j *Job) keep(letter DeadLetter) error {
	var e codec.Encoder
	e.Uint(deadLetterFormat)
	e.Text(letter.Source)
	e.Text(letter.Position)
	e.Text(letter.Reason)
	e.Bytes(letter.Payload)
	l := &j.letters
	if limit := config.DeadLetterSize.Get(j.spec.Settings); l.size+uint64(len(e.Data)) > uint64(limit) {
		return sqlerr.New(sqlerr.ConfigurationLimitExceeded,
			"the job's dead letters have reached execution.dead-letters.max-size (%d bytes); the next is in %q at %s: %s",
			limit, letter.Source, letter.Position, letter.Reason).
			Hint("PURGE DEAD LETTERS, or SET it higher, and then RESUME JOB.")
	}
	j.store.Set(letterKey(l.count+1), e.Data)
	l.count, l.size = l.count+1, l.size+uint64(len(e.Data))
	j.counts.DeadLetters++
	if bits.OnesCount64(l.count) == 1 {
		j.spec.Log.Warn("dead letter", "count", l.count, "source", letter.Source, "position", letter.Position, "reason", letter.Reason)
	}
	return nil
}

// Purge deletes the dead letters up to a number.
func (j *Job) Purge(ctx context.Context, through uint64) error {
	return j.call(ctx, func() { j.fail(j.purge(through)) })
}

func (j *Job) purge(through uint64) error {
	l := &j.letters
	if through = min(through, l.count); through <= l.purged {
		return nil
	}
	start, end := letterKey(l.purged+1), letterKey(through+1)
	err := j.store.Scan(start, end, func(_, value []byte) error {
		l.size -= uint64(len(value))
		return nil
	})
	j.store.DeleteRange(start, end)
	l.purged, j.checkpoints.dirty = through, true
	return err
}

// unpurged reports whether a checkpoint has any of the dead letters up to a number.
func unpurged(parts []checkpoint.Part, through uint64) bool {
	var l deadLetters
	i := slices.IndexFunc(parts, func(p checkpoint.Part) bool { return p.ID == deadLettersID })
	return i >= 0 && l.Restore(parts[i].Data) == nil && l.purged < min(through, l.count)
}

// LastDeadLetter returns the number of the newest dead letter in a job's state, or 0.
func LastDeadLetter(snapshot *state.Snapshot) (last uint64, err error) {
	prefix := operator.Keyspace(deadLettersID)
	letters, err := snapshot.NewIterator(prefix, state.PrefixEnd(prefix))
	if err != nil {
		return 0, err
	}
	for bit := uint64(1) << 63; bit > 0; bit >>= 1 {
		if letters.SeekGE(letterKey(last | bit)) {
			last |= bit
		} else if letters.Err() != nil {
			break
		}
	}
	return last, letters.Close()
}

// ScanDeadLetters calls fn with each dead letter in a job's state after the one
// with a number, oldest first. The payload is borrowed.
func ScanDeadLetters(snapshot *state.Snapshot, after uint64, fn func(DeadLetter) error) error {
	prefix := operator.Keyspace(deadLettersID)
	return snapshot.Scan(letterKey(after+1), state.PrefixEnd(prefix), func(key, value []byte) error {
		d := codec.NewDecoder("a dead letter", value)
		d.Version(deadLetterFormat)
		letter := DeadLetter{Source: d.Text(), Position: d.Text(), Reason: d.Text(), Payload: d.Bytes()}
		if len(key) != len(prefix)+8 {
			d.Fail("its number is malformed")
		}
		if err := d.Finish(); err != nil {
			return err
		}
		letter.Number = binary.BigEndian.Uint64(key[len(prefix):])
		return fn(letter)
	})
}

func (*deadLetters) Fingerprint() string { return "" }

func (l *deadLetters) Save() []byte {
	var e codec.Encoder
	e.Uint(deadLetterFormat)
	e.Uint(l.count)
	e.Uint(l.purged)
	e.Uint(l.size)
	return e.Data
}

func (l *deadLetters) Restore(data []byte) error {
	d := codec.NewDecoder("the count of dead letters", data)
	d.Version(deadLetterFormat)
	l.count, l.purged, l.size = d.Uint(), d.Uint(), d.Uint()
	return d.Finish()
}
