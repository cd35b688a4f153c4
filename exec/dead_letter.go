package exec

import (
	"encoding/binary"
	"math/bits"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// DeadLetter is a record that a job could not use.
type DeadLetter struct {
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
type deadLetters struct{ count, size uint64 }

// reject deals with a bad record as its table says. It is malformed if the
// fault is in the record itself, and not in what the query does with it.
func (j *Job) reject(origin *operator.Origin, r vector.Reject, malformed bool) error {
	var from *planner.Scan
	for _, s := range j.sources {
		if origin != nil && s.plan.ID == origin.Scan && r.Record >= 0 {
			from = s.plan
		}
	}
	if from == nil || !malformed && j.series == nil {
		return r.Err
	}
	policy := from.OnError
	if !malformed && from.Table.Policy.OnError == planner.OnErrorDefault {
		policy = planner.OnErrorDeadLetter
	}
	if policy == planner.OnErrorSkip {
		j.counts.Skipped++
		return nil
	}
	letter := DeadLetter{Source: from.Table.Name, Reason: sqlerr.OneLine(r.Err)}
	letter.Position, letter.Payload = origin.Describe(r.Record)
	if policy == planner.OnErrorDeadLetter && j.series != nil {
		return j.keep(letter)
	}
	err := sqlerr.From(wrap(r.Err, "bad record in %q at %s", letter.Source, letter.Position))
	if err.HintText == "" {
		return err.Hint("To go on without such records, give the table 'on-error' = 'skip', or for a job, 'dead-letter'.")
	}
	return err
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
			Hint("SET it higher, and then RESUME JOB.")
	}
	j.store.Set(binary.BigEndian.AppendUint64(operator.Keyspace(deadLettersID), l.count), e.Data)
	l.count, l.size = l.count+1, l.size+uint64(len(e.Data))
	j.counts.DeadLetters++
	if bits.OnesCount64(l.count) == 1 {
		j.spec.Log.Warn("dead letter", "count", l.count, "source", letter.Source, "position", letter.Position, "reason", letter.Reason)
	}
	return nil
}

// ScanDeadLetters calls fn with each dead letter in a job's state, oldest first. The payload is borrowed.
func ScanDeadLetters(snapshot *state.Snapshot, fn func(DeadLetter) error) error {
	prefix := operator.Keyspace(deadLettersID)
	return snapshot.Scan(prefix, state.PrefixEnd(prefix), func(_, value []byte) error {
		d := codec.NewDecoder("a dead letter", value)
		d.Version(deadLetterFormat)
		letter := DeadLetter{Source: d.Text(), Position: d.Text(), Reason: d.Text(), Payload: d.Bytes()}
		if err := d.Finish(); err != nil {
			return err
		}
		return fn(letter)
	})
}

func (*deadLetters) Fingerprint() string { return "" }

func (l *deadLetters) Save() []byte {
	var e codec.Encoder
	e.Uint(deadLetterFormat)
	e.Uint(l.count)
	e.Uint(l.size)
	return e.Data
}

func (l *deadLetters) Restore(data []byte) error {
	d := codec.NewDecoder("the count of dead letters", data)
	d.Version(deadLetterFormat)
	l.count, l.size = d.Uint(), d.Uint()
	return d.Finish()
}
