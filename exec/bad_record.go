package exec

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Place is where a record is among a job's inputs.
type Place struct{ Scan, Position string }

// RecordError is the failure of a job at one record. An attempt that has the
// record's Place among its Spec.Skips gets past it.
type RecordError struct {
	error
	Place
	// SchemaChange is set if the record is sound, and only its columns differ from
	// those before it. Getting past it keeps it.
	SchemaChange bool
}

func (e *RecordError) Unwrap() error { return e.error }

// reject deals with a bad record as its table says. It is malformed if the
// fault is in the record itself, and not in what the query does with it.
func (j *Job) reject(origin *operator.Origin, r vector.Reject, malformed bool) error {
	var from *planner.Scan
	for _, s := range j.sources {
		if origin != nil && s.plan.ID == origin.Scan && r.Record >= 0 {
			from = s.plan
		}
	}
	switch {
	case j.series == nil && (from == nil || !malformed):
		return r.Err
	case sqlerr.Transient(r.Err) || sqlerr.NeedsPerson(r.Err):
		return r.Err // The fault is not the record's.
	case r.Retraction && !malformed:
		j.counts.Filtered++ // The row that it takes back has failed in the same way, and never left.
		return nil
	case from == nil:
		return j.keep(DeadLetter{Reason: sqlerr.OneLine(r.Err)})
	}
	policy := from.OnError
	way := "To go on without such records, give the table 'on-error' = 'skip', or for a job, 'dead-letter'."
	if errors.Is(r.Err, errKeyUpdate) {
		policy, way = planner.OnErrorFail, "To follow such changes, give the table 'primary-key-update' = 'apply'."
	} else if !malformed && from.Table.Policy.OnError == planner.OnErrorDefault {
		policy = planner.OnErrorDeadLetter
	}
	if policy == planner.OnErrorSkip {
		j.counts.Skipped++
		return nil
	}
	letter := DeadLetter{Source: from.Table.Name, Reason: sqlerr.OneLine(r.Err)}
	letter.Position, letter.Payload = origin.Describe(r.Record)
	place := Place{Scan: from.ID, Position: letter.Position}
	if slices.Contains(j.spec.Skips, place) {
		j.spec.Log.Warn("skipped a record, as asked", "source", letter.Source, "position", letter.Position, "reason", letter.Reason)
		j.counts.Skipped++
		return nil
	}
	if policy == planner.OnErrorDeadLetter && j.share != nil && !from.Dimension {
		j.post(origin, r.Record, letter)
		return nil
	}
	if policy == planner.OnErrorDeadLetter && j.series != nil {
		if full := j.keep(letter); full != nil {
			return &RecordError{error: full, Place: place}
		}
		return nil
	}
	if j.series != nil {
		way += " RESUME JOB ... SKIP RECORD passes over this one."
	}
	err := sqlerr.From(wrap(r.Err, "bad record in %q at %s", letter.Source, letter.Position))
	return &RecordError{error: err.Hint("%s", strings.TrimSpace(err.HintText+" "+way)), Place: place}
}

// rejectChange is the operator.Rejecter of a table whose rows are counted as they are read.
func (j *Job) rejectChange(origin *operator.Origin, r vector.Reject) error {
	return j.reject(origin, r, true)
}

// rejectVersion is that of a dimension, of which only the bad records are counted.
func (j *Job) rejectVersion(origin *operator.Origin, r vector.Reject) error {
	j.counts.Read++
	return j.reject(origin, r, true)
}

var errKeyUpdate = sqlerr.New(sqlerr.FeatureNotSupported, "it changes the primary key, and the table has 'primary-key-update' = 'fail'")

// refuseKeyUpdates rejects the updates of a decoded batch that change the key in the given columns.
func refuseKeyUpdates(b *vector.Batch, key []int) {
	columns := make([]*vector.Vector, len(key))
	for i, c := range key {
		columns[i] = b.Cols[c]
	}
	var before, after []byte
	keep := b.Selection()
	for i := 0; i < b.Len; i++ {
		if b.Kind(i) == vector.UpdateBefore {
			before, _ = vector.AppendKey(before[:0], columns, i)
			if after, _ = vector.AppendKey(after[:0], columns, i+1); !bytes.Equal(before, after) {
				b.Rejects = append(b.Rejects, vector.Reject{Record: b.Records[i], Err: errKeyUpdate})
				i++
				continue
			}
		}
		if len(b.Changes) > 0 && b.Changes[i].Rekey != nil {
			b.Rejects = append(b.Rejects, vector.Reject{Record: b.Records[i], Err: errKeyUpdate})
			continue
		}
		keep = append(keep, int32(i))
	}
	b.Keep(keep)
}
