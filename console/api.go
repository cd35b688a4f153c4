package console

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// What the page is sent of each list. The system views have all of it.
const (
	shownPartitions  = 16
	shownCheckpoints = 8
	shownLetters     = 10
	shownPayload     = 1024
)

// overview is the page's one request. It is not an interface for others. Times are in milliseconds.
type overview struct {
	Now  int64
	Jobs []engine.JobStatus
	// Job is the one that was asked for, or the first if none was.
	Job *jobView
}

type jobView struct {
	engine.JobStatus
	Target, Connector       string
	Unreachable, Unanswered bool
	Unpublished             int64
	Nodes                   []nodeView
	Checkpoints             []checkpointView
	Letters                 []letterView
	LettersError            string
}

type nodeView struct {
	Title        string
	Details      []string
	Parent, Port int
	Rows         int64
	Busy         float64
	Source       *sourceView
	Join         *joinView
}

type sourceView struct {
	total
	Table, Connector, Watermark string
	Dimension                   bool
	// Staleness is negative if the dimension has not been current.
	Staleness int64
	// Partitions has those of Count that are most in need of a look.
	Count      int
	Partitions []partitionView
}

type partitionView struct {
	Name, State, Watermark string
	// The offsets are text, since they can be beyond the integers of JavaScript. End is empty if it is unknown.
	Position, End string
	Lag           int64
}

type joinView struct {
	Dimension, Hold                                          string
	Waiting, Parked, Waited, Hits, LateVersions, Keys, Bytes int64
	Misses                                                   map[string]int64
}

type checkpointView struct {
	Number                   uint64
	Completed, Written, Size int64
	Duration                 float64
}

type letterView struct {
	Number                            uint64
	Source, Position, Reason, Payload string
}

type jobsHandler struct{ engine *engine.Engine }

func (h jobsHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), jobPatience)
	defer cancel()
	all := h.engine.Reports(ctx)
	o := overview{Now: time.Now().UnixMilli(), Jobs: make([]engine.JobStatus, len(all))}
	wanted := r.URL.Query().Get("job")
	for i, report := range all {
		if o.Jobs[i] = report.JobStatus; report.Name == wanted || wanted == "" && i == 0 {
			o.Job = viewOf(report)
		}
	}
	if o.Job != nil && o.Job.DeadLetters > 0 {
		h.addLetters(r.Context(), o.Job)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(o) // It fails only if the client has gone.
}

func (h jobsHandler) addLetters(ctx context.Context, job *jobView) {
	if job.State == "starting" {
		job.LettersError = "They can be read once the job has started."
		return
	}
	ctx, cancel := context.WithTimeout(ctx, jobPatience)
	defer cancel()
	letters, err := h.engine.LatestDeadLetters(ctx, job.Name, shownLetters, shownPayload+1)
	if err != nil {
		job.LettersError = sqlerr.OneLine(err)
	}
	for _, l := range letters {
		payload := visible(l.Payload[:min(len(l.Payload), shownPayload)])
		if len(l.Payload) > shownPayload {
			payload += "…"
		}
		job.Letters = append(job.Letters, letterView{l.Number, l.Source, l.Position, l.Reason, payload})
	}
}

// visible escapes the bytes that are no text, and the characters that show nothing or reorder others.
func visible(data []byte) string {
	var b strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 || !strconv.IsGraphic(r) {
			quoted := strconv.Quote(string(data[:size]))
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		data = data[size:]
	}
	return b.String()
}

func viewOf(r engine.JobReport) *jobView {
	v := &jobView{
		JobStatus: r.JobStatus, Target: r.Target, Connector: r.Connector,
		Unreachable: r.Unreachable, Unanswered: r.Unanswered, Unpublished: r.Detail.Unpublished,
	}
	for _, entry := range r.Plan {
		d := r.Detail.Nodes[entry.Node]
		node := nodeView{Title: entry.Title, Details: entry.Details, Parent: entry.Parent, Port: entry.Port, Rows: d.Rows, Busy: d.Time.Seconds() * 1e3}
		if scan, ok := entry.Node.(*planner.Scan); ok {
			node.Source = sourceViewOf(scan, cmp.Or(d.Source, &exec.SourceDetail{Watermark: vector.NoTime, Staleness: -1}))
		}
		if j := d.Join; j != nil {
			node.Join = &joinView{
				Dimension: j.Dimension, Hold: holds[j.Hold], Waiting: j.Waiting, Parked: j.Parked, Waited: j.Waited.Milliseconds(),
				Hits: j.Hits, LateVersions: j.LateVersions, Keys: j.Keys, Bytes: j.Bytes, Misses: misses(j.JoinCounts),
			}
		}
		v.Nodes = append(v.Nodes, node)
	}
	for _, c := range slices.Backward(r.Checkpoints[max(0, len(r.Checkpoints)-shownCheckpoints):]) {
		v.Checkpoints = append(v.Checkpoints, checkpointView{
			Number: c.Number, Completed: max(0, c.Completed.UnixMilli()), Duration: c.Duration.Seconds() * 1e3,
			Written: c.BytesWritten, Size: c.MaterializedBytes + c.ChangelogBytes + c.OutboxBytes,
		})
	}
	return v
}

var holds = map[operator.Hold]string{operator.HeldAtGate: "gate", operator.HeldWatermark: "watermark"}

// urgency orders the states of partitions. One that is not listed comes first.
var urgency = map[exec.PartitionState]int{exec.PartitionBehind: 1, exec.PartitionCaughtUp: 2, exec.PartitionIdle: 2, exec.PartitionEnded: 3}

func sourceViewOf(scan *planner.Scan, d *exec.SourceDetail) *sourceView {
	v := &sourceView{
		total: totalOf(d), Table: scan.Table.Name, Connector: scan.Table.Connector, Dimension: scan.Dimension,
		Watermark: timestamp(d.Watermark), Staleness: d.Staleness.Milliseconds(), Count: len(d.Partitions),
	}
	if d.Staleness < 0 {
		v.Staleness = -1
	}
	partitions := d.Partitions
	if len(partitions) > shownPartitions {
		slices.SortStableFunc(partitions, func(a, b exec.PartitionDetail) int {
			return cmp.Or(cmp.Compare(urgency[a.State], urgency[b.State]), cmp.Compare(b.Lag(), a.Lag()))
		})
		partitions = partitions[:shownPartitions]
	}
	for _, p := range partitions {
		shown := partitionView{Name: p.Name, State: string(p.State), Watermark: timestamp(p.Watermark), Position: strconv.FormatInt(p.Position, 10), Lag: p.Lag()}
		if p.End >= 0 {
			shown.End = strconv.FormatInt(p.End, 10)
		}
		v.Partitions = append(v.Partitions, shown)
	}
	return v
}

// total sums a source's partitions.
type total struct {
	Position, Stuck int64
	// Lag is nil unless the end of some partition is known.
	Lag *int64
}

func totalOf(source *exec.SourceDetail) (t total) {
	var lag int64
	for _, p := range source.Partitions {
		if t.Position, lag = t.Position+p.Position, lag+p.Lag(); p.End >= 0 {
			t.Lag = &lag
		}
		if p.State == exec.PartitionStuck {
			t.Stuck++
		}
	}
	return t
}

func timestamp(micros int64) string {
	if micros == vector.NoTime {
		return ""
	}
	return string(types.AppendTimestamp(nil, micros))
}
