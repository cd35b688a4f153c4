package kafka

import (
	"context"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// boundary is where a scan starts or stops, as its options put it.
type boundary struct {
	mode    string // empty for a start that was not given
	millis  int64
	offsets offsets
}

type boundaryOptions struct{ mode, offsets, millis connector.Option }

func (t *table) parseBoundary(o boundaryOptions) (b boundary, err error) {
	b.mode = o.mode.Get(t.Options)
	for _, need := range []struct {
		mode   string
		option connector.Option
	}{{modeTimestamp, o.millis}, {modeSpecific, o.offsets}, {modeGroup, optGroup}} {
		switch {
		case b.mode == need.mode && need.option.Get(t.Options) == "":
			return b, sqlerr.New(sqlerr.InvalidParameterValue, "'%s' = '%s' needs option '%s'", o.mode.Key, b.mode, need.option.Key)
		case b.mode != need.mode && need.mode != modeGroup && t.has(need.option):
			t.noEffect(need.option, "'"+o.mode.Key+"' is not '"+need.mode+"'")
		}
	}
	switch b.mode {
	case modeTimestamp:
		b.millis, err = integer(t.Options, o.millis, 0, math.MaxInt64)
	case modeSpecific:
		b.offsets, err = t.parseOffsets(o.offsets)
	}
	return b, err
}

var specificOffset = regexp.MustCompile(`^partition\s*:\s*(\d{1,9})\s*,\s*offset\s*:\s*(\d{1,18})$`)

func (t *table) parseOffsets(o connector.Option) (offsets, error) {
	if len(t.topics) != 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' needs a table with one topic", o.Key)
	}
	value := o.Get(t.Options)
	invalid := o.Invalid(value).Hint("Name each partition once, as in 'partition:0,offset:42;partition:1,offset:300'.")
	parsed := offsets{}
	for _, item := range list(value, ";") {
		match := specificOffset.FindStringSubmatch(item)
		if match == nil {
			return nil, invalid
		}
		// The pattern admits only numbers that fit.
		number, _ := strconv.ParseInt(match[1], 10, 32)
		id := partitionID{t.topics[0], int32(number)}
		if _, twice := parsed[id]; twice {
			return nil, invalid
		}
		parsed[id], _ = strconv.ParseInt(match[2], 10, 64)
	}
	if len(parsed) == 0 {
		return nil, invalid
	}
	return parsed, nil
}

// survey turns boundaries into offsets, against one view of the topics.
type survey struct {
	*table
	cluster *cluster
	spec    connector.ReadSpec
	layout  layout
	ids     []partitionID
	// first and written are the log's start and high watermark. end is where
	// this reader's ends lie.
	first, written, end offsets
}

func (s *survey) measure(ctx context.Context) (err error) {
	if s.first, err = s.cluster.listOffsets(ctx, s.layout, s.ids, atEarliest, false); err != nil {
		return err
	}
	if s.end, err = s.cluster.listOffsets(ctx, s.layout, s.ids, atLatest, s.endsAreStable(s.spec)); err != nil {
		return err
	}
	s.written, err = s.cluster.listOffsets(ctx, s.layout, s.ids, atLatest, false)
	return err
}

// endsAreStable reports whether a reader's ends stop before open transactions.
func (t *table) endsAreStable(spec connector.ReadSpec) bool {
	return t.readCommitted && !spec.Dimension
}

func (s *survey) starts(ctx context.Context) (offsets, error) {
	switch s.start.mode {
	case modeEarliest:
		return s.first, nil
	case modeLatest:
		// What an open transaction has written is still to come.
		return s.cluster.listOffsets(ctx, s.layout, s.ids, atLatest, s.readCommitted)
	case modeTimestamp:
		return s.atTime(ctx, s.start.millis)
	}
	starts, err := s.specific(s.start)
	if err != nil {
		return nil, err
	}
	// A dimension, a one-off query and a changelog need all of their rows,
	// whatever some group has consumed.
	if s.start.mode != modeGroup && (s.spec.Dimension || s.spec.Bounded || s.upsert) {
		starts.fill(s.first)
	} else if err := s.resume(ctx, starts); err != nil {
		return nil, err
	}
	for _, id := range s.ids {
		if err := checkRange(id, starts[id], s.first[id], s.written[id]); err != nil {
			return nil, err.Hint("Choose offsets that exist, or another '%s'.", startupOptions.mode.Key)
		}
	}
	return starts, nil
}

// resume adds the group's offsets to starts, and for partitions that are still
// without one, what auto.offset.reset says.
func (s *survey) resume(ctx context.Context, starts offsets) error {
	committed, err := s.committed(ctx)
	if err != nil {
		return err
	}
	starts.fill(committed)
	switch s.reset {
	case "earliest":
		starts.fill(s.first)
	case "latest":
		starts.fill(s.end)
	}
	for _, id := range s.ids {
		if _, ok := starts[id]; !ok {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "group %q has no committed offset for %s, and '%s' is 'none'",
				s.group, id, optReset.Key)
		}
	}
	return nil
}

// stops returns nil for a scan that does not end.
func (s *survey) stops(ctx context.Context) (stops offsets, err error) {
	switch s.stop.mode {
	case modeUnbounded, modeLatest:
		if s.stop.mode == modeUnbounded && !s.spec.Bounded {
			return nil, nil
		}
		return s.end, nil
	case modeTimestamp:
		stops, err = s.atTime(ctx, s.stop.millis)
	case modeSpecific:
		if stops, err = s.specific(s.stop); err == nil {
			stops.fill(s.end)
		}
	case modeGroup:
		if stops, err = s.committed(ctx); err == nil {
			stops.fill(s.first)
		}
	}
	if s.spec.Bounded || s.stop.mode == modeTimestamp {
		for id, stop := range stops {
			stops[id] = min(stop, s.end[id])
		}
	}
	return stops, err
}

// atTime returns the first offset stamped at or after millis, or else an end
// that was measured before the search, so that no record falls between the two.
func (s *survey) atTime(ctx context.Context, millis int64) (offsets, error) {
	found, err := s.cluster.listOffsets(ctx, s.layout, s.ids, millis, false)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(found, func(_ partitionID, offset int64) bool { return offset < 0 })
	found.fill(s.written)
	return found, nil
}

func (s *survey) specific(b boundary) (offsets, error) {
	given := offsets{}
	for id, offset := range b.offsets {
		if !slices.Contains(s.ids, id) {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "an offset is given for partition %d, but topic %q has %d partitions",
				id.number, id.topic, len(s.ids))
		}
		given[id] = offset
	}
	return given, nil
}

func (s *survey) committed(ctx context.Context) (offsets, error) {
	committed := offsets{}
	if s.group == "" {
		return committed, nil
	}
	fetched, err := kadm.NewClient(s.cluster.client).FetchOffsets(ctx, s.group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return committed, nil
	} else if err != nil {
		return nil, about("group "+strconv.Quote(s.group), err)
	}
	for _, id := range s.ids {
		switch o, ok := fetched.Lookup(id.topic, id.number); {
		case ok && o.Err != nil:
			return nil, about("group "+strconv.Quote(s.group), o.Err)
		case ok && o.At >= 0:
			committed[id] = o.At
		}
	}
	return committed, nil
}

// checkRange fails unless reading can go on from offset in a log that runs from first to end.
func checkRange(id partitionID, offset, first, end int64) *sqlerr.Error {
	switch {
	case offset < first:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "offsets %d to %d of %s are gone: the partition now starts at offset %d",
			offset, first-1, id, first)
	case offset > end:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "offset %d of %s does not exist: the partition ends at offset %d",
			offset, id, end)
	}
	return nil
}
