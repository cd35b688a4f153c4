package postgres

import (
	"context"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// writer writes exactly once, through the job's outbox, or else as rows come.
//
// An epoch's rows and the step of its marker are committed together, so the
// marker says exactly what is published. The step comes first and locks the
// marker. Recover needs that lock too, so it learns the outcome of any earlier
// transaction before it reads the epoch. It also writes its own token there, and
// only then checks the claim. An old process that wakes is therefore either
// fenced already, or fences the new one and then fails its claim. The new one
// recovers again and carries on.
type writer struct {
	*sink
	spec  connector.WriteSpec
	token string

	// open is the open epoch, expected the size of the last, and immediate the
	// connection of a direct writer. They belong to Write and Cut.
	open      []byte
	expected  int
	immediate *conn

	// publisher and marker belong to Recover and Publish. Without a marker there is nothing to fence.
	publisher *conn
	marker    *marker
}

func (w *writer) Encode(b *vector.Batch) { encodeRows(b, w.Key) }

func (w *writer) Write(ctx context.Context, b *vector.Batch) (held int, err error) {
	out := w.emptyOutput()
	if out.body = b.Cols[0].Data; len(out.body) == 0 {
		return 0, nil
	}
	if w.direct(w.spec) {
		return 0, w.commit(ctx, &w.immediate, out, nil)
	}
	if w.open == nil {
		w.open = out.appendHeader(make([]byte, 0, w.expected+w.expected/8))
	}
	w.open = append(w.open, out.body...)
	return len(out.body), nil
}

func (w *writer) Cut() func(context.Context) ([]byte, error) {
	data := w.open
	w.open, w.expected = nil, len(data)
	return func(context.Context) ([]byte, error) { return data, nil }
}

func (w *writer) Recover(ctx context.Context, r connector.Recovery) (published uint64, err error) {
	published = r.Confirmed
	// A direct writer may have been left output from before the job's mode was changed.
	if w.spec.Job != "" && (!w.direct(w.spec) || len(r.Pending) > 0) {
		if published, err = w.fence(ctx, r); err != nil {
			disconnect(&w.publisher)
			return 0, err
		}
	}
	if r.CheckClaim != nil {
		err = r.CheckClaim(ctx)
	}
	return published, err
}

func (w *writer) fence(ctx context.Context, r connector.Recovery) (published uint64, err error) {
	ctx, cancel := w.server.promptly(ctx)
	defer cancel()
	disconnect(&w.publisher)
	if w.publisher, err = w.server.connect(ctx); err != nil {
		return 0, err
	}
	c := w.publisher
	if err := c.evict(ctx, w.spec.Run); err != nil {
		w.log.Debug("could not end the transactions of earlier writers", "error", err)
	}
	if err := c.begin(ctx, w.mode()); err != nil {
		return 0, err
	}
	to, err := w.findTarget(ctx, c, output{})
	if err != nil {
		return 0, err
	}
	w.marker = w.newMarker(w.spec, to.table)
	if published, err = w.marker.take(ctx, c, w.token, r); err != nil {
		return 0, err
	}
	return published, c.exec(ctx, "COMMIT")
}

// mode starts a transaction that a later writer of the run can find.
func (w *writer) mode() string {
	if w.spec.Job == "" {
		return writeMode
	}
	return writeMode + "; SET LOCAL application_name = " + literal(sessionOf(w.spec.Run))
}

func (w *writer) Publish(ctx context.Context, published connector.Output) error {
	out, err := decodeOutput(published.Data)
	switch {
	case err != nil:
		return err
	case w.spec.Job == "":
		return w.commit(ctx, &w.publisher, out, nil)
	case w.marker == nil:
		return sqlerr.New(sqlerr.ConnectionFailure, "the job's marker has yet to be read")
	}
	return w.commit(ctx, &w.publisher, out, func(c *conn) error { return w.marker.advance(ctx, c, w.token, published.Epoch) })
}

// commit writes an output in one transaction, which starts with a call of first
// if there is one. It connects if need be, and disconnects after an error.
func (w *writer) commit(ctx context.Context, c **conn, out output, first func(*conn) error) error {
	err := w.transact(ctx, c, out, first, func(to *target) error { return to.writeOutput(ctx, out) })
	if _, refused := refusal(err); !refused {
		return err
	}
	var aside *sifter
	err = w.transact(ctx, c, out, first, func(to *target) (err error) {
		aside, err = to.sift(ctx, out, w.spec.Job)
		return err
	})
	if err == nil && aside.refused > 0 {
		w.log.Warn("Postgres has refused rows, which are set aside", "job", w.spec.Job, "rows", aside.refused, "in", aside.aside)
	}
	return err
}

func (w *writer) transact(ctx context.Context, kept **conn, out output, first func(*conn) error, write func(*target) error) (err error) {
	if *kept == nil {
		if *kept, err = w.server.connect(ctx); err != nil {
			return err
		}
	}
	c := *kept
	defer func() {
		if _, refused := refusal(err); err != nil && (!refused || c.exec(ctx, "ROLLBACK") != nil) {
			disconnect(kept)
		}
	}()
	if err := c.begin(ctx, w.mode()); err != nil {
		return err
	}
	if first != nil {
		if err := first(c); err != nil {
			return err
		}
	}
	to, err := w.findTarget(ctx, c, out)
	if err != nil {
		return err
	}
	if err := write(to); err != nil {
		return err
	}
	return c.exec(ctx, "COMMIT")
}

func (w *writer) Close() {
	disconnect(&w.immediate)
	disconnect(&w.publisher)
}
