package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const (
	jobID     = "job"
	jobFormat = 1
)

// summary is the part of a checkpoint that is about the job as a whole.
type summary struct {
	name, destination string
	// finished is set once every input has ended and every row has left.
	finished bool
	counts   Counts
}

func summaryOf(parts []checkpoint.Part) (s summary, err error) {
	i := slices.IndexFunc(parts, func(p checkpoint.Part) bool { return p.ID == jobID })
	if i < 0 {
		return s, mismatch("the checkpoint is not that of a job")
	}
	err = s.Restore(parts[i].Data)
	return s, err
}

// SavedCounts returns a job's counts as of a checkpoint.
func SavedCounts(from *checkpoint.Contents) (Counts, error) {
	s, err := summaryOf(from.Parts)
	return s.counts, err
}

func (*summary) Fingerprint() string { return "" }

func (s *summary) fields() []*int64 {
	c := &s.counts
	return []*int64{&c.Read, &c.Emitted, &c.Filtered, &c.Unmatched, &c.DeadLetters, &c.Skipped, &c.Late, &c.Waiting}
}

func (s *summary) Save() []byte {
	var e codec.Encoder
	e.Uint(jobFormat)
	e.Text(s.name)
	e.Text(s.destination)
	e.Bool(s.finished)
	for _, field := range s.fields() {
		e.Int(*field)
	}
	return e.Data
}

func (s *summary) Restore(data []byte) error {
	d := codec.NewDecoder("the state of a job", data)
	d.Version(jobFormat)
	s.name, s.destination, s.finished = d.Text(), d.Text(), d.Bool()
	for _, field := range s.fields() {
		*field = d.Int()
	}
	return d.Finish()
}

// DescribePart puts a part of a job's checkpoint into words, a line for each fact about it.
func DescribePart(part checkpoint.Part) (lines []string) {
	var err error
	switch role, _, _ := strings.Cut(part.ID, ":"); role {
	case jobID:
		var s summary
		err = s.Restore(part.Data)
		c := s.counts
		lines = []string{
			fmt.Sprintf("name %s, finished %t", s.name, s.finished),
			fmt.Sprintf("read %d, emitted %d, filtered %d, unmatched %d, dead letters %d, skipped %d",
				c.Read, c.Emitted, c.Filtered, c.Unmatched, c.DeadLetters, c.Skipped),
		}
	case "source", "dimension":
		t := newTracker(false, 0)
		err = restoreTracker(t, part.ID, part.Data)
		for _, p := range t.partitions {
			line := fmt.Sprintf("%s at offset %d", p.Name, p.Offset)
			if p.Stop != connector.Unbounded {
				line += fmt.Sprintf(" of %d", p.Stop)
			}
			lines = append(lines, line)
		}
		if t.watermark != vector.NoTime {
			lines = append(lines, fmt.Sprintf("watermark %s", types.AppendTimestamp(nil, t.watermark)))
		}
	}
	if err != nil {
		return []string{err.Error()}
	}
	return lines
}
