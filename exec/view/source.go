package view

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// Source is a view's present rows and then its changes, as one partition that
// ends when the view's job does.
type Source struct {
	Name   string
	Layout Layout
	Feed   *Feed
	// Snapshot returns the job's last checkpoint. After a transient error, Feed announces when to ask again.
	Snapshot func(context.Context) (*state.Snapshot, error)
	// CatchUp, if set, is called whenever a reader is asked for its end. It
	// returns once the last checkpoint covers the ends of the view's own inputs.
	CatchUp func(context.Context) error
}

// Stream implements connector.Source.
func (s *Source) Stream() types.Stream {
	if s.Layout.appendOnly {
		return types.AppendOnly
	}
	return types.Retracting
}

// PollInterval implements connector.Polling. Catching up costs the view a checkpoint, so only a waiting fact asks for it.
func (s *Source) PollInterval() time.Duration {
	if s.CatchUp != nil {
		return time.Hour
	}
	return 0
}

// look returns the last checkpoint, which the caller releases, and its header.
func (s *Source) look(ctx context.Context) (*state.Snapshot, header, error) {
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, header{}, err
	}
	h, err := readHeader(snapshot)
	if err != nil {
		snapshot.Release()
		return nil, h, err
	}
	return snapshot, h, nil
}

// Start implements connector.Source.
func (s *Source) Start(ctx context.Context, _ connector.ReadSpec) ([]connector.Partition, error) {
	snapshot, h, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	snapshot.Release()
	return []connector.Partition{position{run: h.run, filling: !s.Layout.appendOnly}.encode(s.Name)}, nil
}

// Open implements connector.Source.
func (s *Source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	if len(from) == 1 {
		if at, ok := decodePosition(from[0]); ok {
			return &reader{source: s, spec: spec, start: from[0], at: at}, nil
		}
	}
	return nil, s.foreign()
}

func (s *Source) foreign() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
		"the saved position is not one in materialized view %q: the view was created again, or its checkpoints were replaced", s.Name).
		Hint("Create the job again to read the view from its start.")
}

// position is how far a reader has come.
//
// While it is filling, it has the rows before cursor as they were at offset,
// and some copies of the row at cursor. To go on it takes from the log only the
// changes before the cursor, up to the end of a checkpoint, and then that checkpoint's rows from the cursor on.
type position struct {
	run     string
	offset  int64
	filling bool
	cursor  []byte
	copies  int64
}

// encode gives a reader that is filling the offset 0, which is before every end.
func (p position) encode(name string) connector.Partition {
	if !p.filling {
		return connector.Partition{Name: name, Offset: p.offset, Stop: connector.Unbounded, Identity: p.run}
	}
	return connector.Partition{Name: name, Stop: connector.Unbounded, Identity: fmt.Sprintf("%s/%d/%d/%x", p.run, p.offset, p.copies, p.cursor)}
}

func decodePosition(at connector.Partition) (position, bool) {
	fields := strings.Split(at.Identity, "/")
	if len(fields) != 4 {
		return position{run: at.Identity, offset: at.Offset}, len(fields) == 1 && at.Offset >= 0
	}
	offset, badOffset := strconv.ParseUint(fields[1], 10, 63)
	copies, badCopies := strconv.ParseUint(fields[2], 10, 63)
	cursor, badCursor := hex.DecodeString(fields[3])
	return position{fields[0], int64(offset), true, cursor, int64(copies)}, badOffset == nil && badCopies == nil && badCursor == nil
}
