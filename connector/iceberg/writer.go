package iceberg

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// writer keeps rows in the job's outbox, and makes files of them only to commit
// them. So a checkpoint closes no file, and one commit takes many epochs.
//
// The marker is a table property that is set in the same commit, since a
// snapshot's summary expires with it. A commit succeeds only on top of the
// version whose marker was read. No writer needs fencing: every process of a run
// has the same rows for an epoch, and only the first to commit them does.
type writer struct {
	*connection
	spec connector.WriteSpec
	open codec.Encoder
	// early holds the files of a statement that appends once, and has no outbox to wait in.
	early []ice.DataFile
}

const (
	// spillSize is how many bytes of rows such a statement gathers for its files.
	spillSize = 64 << 20
	// commitAttempts bounds the races that are lost before a commit counts as an outage.
	commitAttempts = 20
)

func (w *writer) Write(ctx context.Context, b *vector.Batch) (held int, err error) {
	before := len(w.open.Data)
	if before == 0 && b.Len > 0 {
		w.open.Data = w.outputHeader()
	}
	for row := range b.Len {
		if b.Kind(row) == vector.Truncate {
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, "an Iceberg table cannot be truncated by a job")
		}
		w.open.Bytes(b.Cols[0].Bytes(row))
	}
	if w.spec.Job != "" {
		return len(w.open.Data) - before, nil
	} else if w.keyed() || len(w.open.Data) < spillSize {
		return 0, nil
	}
	m, err := w.load(ctx)
	if err != nil {
		return 0, err
	}
	written, err := w.store(ctx, m, w.open.Data)
	w.early, w.open.Data = append(w.early, written...), w.outputHeader()
	return 0, err
}

func (w *writer) Cut() func(context.Context) ([]byte, error) {
	data := w.open.Data
	w.open.Data = nil
	return func(context.Context) ([]byte, error) { return data, nil }
}

func (w *writer) markerKey() string { return "asof.epoch." + w.spec.Run }

// published returns the last epoch of the run that is in m.
func (w *writer) published(m *metadata) (uint64, error) {
	text, ok := m.Properties[w.markerKey()]
	if !ok || w.spec.Job == "" {
		return 0, nil
	}
	epoch, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, sqlerr.New(sqlerr.DataCorrupted, "property '%s' of %s is not a number", w.markerKey(), w.table)
	}
	return epoch, nil
}

func (w *writer) Recover(ctx context.Context, r connector.Recovery) (uint64, error) {
	m, err := w.load(ctx)
	if err == nil {
		err = r.CheckClaim(ctx)
	}
	if err != nil {
		return 0, err
	}
	return w.published(m)
}

// GatherFor implements connector.Gathering.
func (w *writer) GatherFor() time.Duration { return w.commitEvery }

func (w *writer) Publish(ctx context.Context, out connector.Output) error {
	return w.PublishAll(ctx, []connector.Output{out})
}

// PublishAll implements connector.Gathering.
func (w *writer) PublishAll(ctx context.Context, outputs []connector.Output) error {
	var summary, properties map[string]string
	if w.spec.Job != "" {
		last := strconv.FormatUint(outputs[len(outputs)-1].Epoch, 10)
		summary = map[string]string{"asof.job": w.spec.Job, "asof.run": w.spec.Run, "asof.epoch": last}
		properties = map[string]string{w.markerKey(): last}
	}
	// written holds the files of the epochs after writtenFor's marker. They are removed unless a commit may name them.
	var written []ice.DataFile
	var writtenFor *metadata
	defer func() { w.discard(ctx, written) }()
	for attempt := 1; attempt <= commitAttempts; attempt++ {
		m, err := w.load(ctx)
		if err != nil {
			return err
		}
		published, err := w.published(m)
		if err != nil {
			return err
		} else if published+1 < outputs[0].Epoch && w.spec.Job != "" {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s holds this job's output up to epoch %d, and epoch %d is next",
				w.table, published, outputs[0].Epoch).Hint("The table was created again, or lost its property '%s'.", w.markerKey())
		}
		var rest [][]byte
		for _, out := range outputs {
			if out.Epoch > published {
				rest = append(rest, out.Data)
			}
		}
		if len(rest) == 0 {
			return nil
		}
		if writtenFor == nil || !w.suits(writtenFor, m) {
			w.discard(ctx, written)
			if written, err = w.store(ctx, m, rest...); err != nil {
				return err
			}
			writtenFor = m
		}
		if err := w.commit(ctx, m, slices.Concat(w.early, written), summary, properties); !errors.Is(err, errConflict) {
			written, w.early = nil, nil
			return err
		}
		select {
		case <-time.After(rand.N(time.Duration(attempt) * 20 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "could not commit to %s: other writers came first %d times", w.table, commitAttempts)
}

// suits reports whether files that were written for one version can be committed to another.
func (w *writer) suits(was, is *metadata) bool {
	return was.UUID == is.UUID && was.SchemaID == is.SchemaID && len(was.Specs) == len(is.Specs) &&
		was.Properties[w.markerKey()] == is.Properties[w.markerKey()]
}

func (w *writer) store(ctx context.Context, m *metadata, outputs ...[]byte) ([]ice.DataFile, error) {
	l, err := w.layout(m)
	if err != nil {
		return nil, err
	}
	b, err := w.decodeOutputs(outputs...)
	if err != nil {
		return nil, err
	}
	return l.write(ctx, b)
}

func (w *writer) discard(ctx context.Context, unused []ice.DataFile) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, f := range unused {
		w.files.discard(ctx, f.FilePath())
	}
}

func (w *writer) Close() {
	w.discard(context.Background(), w.early)
	w.catalog.close()
}
