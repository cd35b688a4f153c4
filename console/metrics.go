package console

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// metric is a family of samples. Those whose names end in _total are counters.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// define names a job by the label job_name, since Prometheus keeps job for its target.
func define(name, help string, labels ...string) metric {
	m := metric{prometheus.NewDesc("asof_"+name, help, append([]string{"job_name"}, labels...), nil), prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		m.kind = prometheus.CounterValue
	}
	return m
}

// Counters count from the start of a job's attempt. The counts in the system
// views fall back to a checkpoint's, which rate() would take for a huge rise.
var (
	jobState        = define("job_state", "1 for the state that the job is in.", "state")
	jobAnswering    = define("job_answering", "0 if the job did not say in time how it stands.")
	jobError        = define("job_unreachable", "1 while a source, the sink or the checkpoints' storage cannot be reached.")
	factsRead       = define("job_read_total", "Facts read.")
	factsLeft       = define("job_rows_total", "Rows by what became of them.", "outcome")
	factsWaiting    = define("job_waiting_rows", "Facts that wait in temporal joins.")
	outboxBytes     = define("job_outbox_bytes", "Output that is not yet published.")
	stateKeys       = define("job_state_keys", "Entries that aggregates, joins and ranks keep.")
	stateBytes      = define("job_state_bytes", "Memory of those entries.")
	checkpoints     = define("checkpoints_total", "Checkpoints by result.", "result")
	checkpointTime  = define("checkpoint_timestamp_seconds", "When the last checkpoint was completed.")
	checkpointTook  = define("checkpoint_duration_seconds", "How long the last checkpoint took.")
	checkpointBytes = define("checkpoint_size_bytes", "What a restore from the last checkpoint reads.")
	sourceLag       = define("source_lag", "Offsets between the position and the end, over all partitions.", "id", "source")
	sourceStuck     = define("source_stuck_partitions", "Partitions that cannot be fetched.", "id", "source")
	sourceWatermark = define("source_watermark_seconds", "The watermark, as Unix time.", "id", "source")
	sourceStaleness = define("dimension_staleness_seconds", "How long ago the dimension was last current.", "id", "source")
	joinHits        = define("join_hits_total", "Facts that found a version.", "id", "dimension")
	joinMisses      = define("join_misses_total", "Facts that found none, by reason.", "id", "dimension", "reason")
	joinLate        = define("join_late_versions_total", "Versions that came after a fact that needed them.", "id", "dimension")
	joinGate        = define("join_gate_closed", "1 while facts wait for the dimension to be current.", "id", "dimension")
	joinWaited      = define("join_wait_seconds", "How long the oldest queued fact has waited.", "id", "dimension")
	joinResident    = define("join_resident_keys", "Keys of the dimension that are in memory.", "id", "dimension")
	joinKeys        = define("join_keys", "Keys in the dimension.", "id", "dimension")
	joinBytes       = define("join_bytes", "Memory of the dimension.", "id", "dimension")
)

func metricsHandler(e *engine.Engine, log *slog.Logger) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	options := promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), jobPatience)
		defer cancel()
		jobs := prometheus.NewRegistry()
		jobs.MustRegister(reports(e.Reports(ctx)), memoryParts(e.Memory()))
		promhttp.HandlerFor(prometheus.Gatherers{process, jobs}, options).ServeHTTP(w, r)
	})
}

// reports is the collector of one scrape.
type reports []engine.JobReport

func (reports) Describe(chan<- *prometheus.Desc) {}

func (all reports) Collect(to chan<- prometheus.Metric) {
	for _, r := range all {
		s := sampler{to: to, labels: []string{r.Name}}
		for _, state := range engine.JobStates() {
			s.flag(jobState, r.State == state, state)
		}
		if n := len(r.Checkpoints); n > 0 {
			last := r.Checkpoints[n-1]
			s.put(checkpointTook, last.Duration.Seconds())
			s.count(checkpointBytes, last.MaterializedBytes+last.ChangelogBytes+last.OutboxBytes)
			if !last.Completed.IsZero() {
				s.put(checkpointTime, float64(last.Completed.UnixMilli())/1e3)
			}
		}
		if s.flag(jobAnswering, !r.Unanswered); !r.Unanswered {
			s.attempt(r)
		}
	}
}

var (
	memoryLimit = metric{prometheus.NewDesc("asof_memory_limit_bytes", "What state.memory-limit allows.", []string{"part"}, nil), prometheus.GaugeValue}
	memoryUsed  = metric{prometheus.NewDesc("asof_memory_used_bytes", "How much of that is in use.", []string{"part"}, nil), prometheus.GaugeValue}
)

type memoryParts []engine.MemoryPart

func (memoryParts) Describe(chan<- *prometheus.Desc) {}

func (all memoryParts) Collect(to chan<- prometheus.Metric) {
	for _, p := range all {
		sampler{to: to}.count(memoryLimit, p.Limit, p.Name)
		sampler{to: to}.count(memoryUsed, p.Used, p.Name)
	}
}

// sampler gives samples that start with the same labels.
type sampler struct {
	to     chan<- prometheus.Metric
	labels []string
}

func (s sampler) with(labels ...string) sampler {
	s.labels = append(s.labels[:len(s.labels):len(s.labels)], labels...)
	return s
}

func (s sampler) put(m metric, value float64, labels ...string) {
	sample, err := prometheus.NewConstMetric(m.desc, m.kind, value, s.with(labels...).labels...)
	if err != nil {
		sample = prometheus.NewInvalidMetric(m.desc, err)
	}
	s.to <- sample
}

func (s sampler) count(m metric, n int64, labels ...string) { s.put(m, float64(n), labels...) }

func (s sampler) flag(m metric, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.put(m, value, labels...)
}

func (s sampler) attempt(r engine.JobReport) {
	d, p := r.Detail, r.Detail.Progress
	s.flag(jobError, r.Unreachable)
	s.count(factsRead, p.Read)
	for outcome, n := range map[string]int64{
		"emitted": p.Emitted, "filtered": p.Filtered, "unmatched": p.Unmatched, "dead_letter": p.DeadLetters, "skipped": p.Skipped, "late": p.Late,
	} {
		s.count(factsLeft, n, outcome)
	}
	s.count(factsWaiting, r.Waiting)
	s.count(outboxBytes, d.Unpublished)
	s.count(stateKeys, d.StateKeys)
	s.count(stateBytes, d.StateBytes)
	s.count(checkpoints, d.Checkpoints, "completed")
	s.count(checkpoints, d.FailedCheckpoints, "failed")
	for node, detail := range d.Nodes {
		if scan, ok := node.(*planner.Scan); ok {
			s.with(scan.ID, scan.Table.Name).source(detail.Source)
		} else if join := detail.Join; join != nil {
			s.with(join.ID, join.Dimension).join(join)
		}
	}
}

// source has no sample for each partition, since a folder has one for every file.
func (s sampler) source(source *exec.SourceDetail) {
	t := totalOf(source)
	if t.Lag != nil {
		s.count(sourceLag, *t.Lag)
	}
	s.count(sourceStuck, t.Stuck)
	if source.Watermark != vector.NoTime {
		s.put(sourceWatermark, float64(source.Watermark)/1e6)
	}
	if source.Staleness >= 0 {
		s.put(sourceStaleness, source.Staleness.Seconds())
	}
}

func (s sampler) join(j *exec.JoinDetail) {
	s.count(joinHits, j.Progress.Hits)
	for reason, n := range misses(j.Progress) {
		s.count(joinMisses, n, reason)
	}
	s.count(joinLate, j.Progress.LateVersions)
	s.flag(joinGate, j.Hold == operator.HeldAtGate)
	s.put(joinWaited, j.Waited.Seconds())
	s.count(joinKeys, j.Keys)
	s.count(joinResident, j.ResidentKeys)
	s.count(joinBytes, j.Bytes)
}

func misses(c operator.JoinCounts) map[string]int64 {
	return map[string]int64{"null_key": c.NullKey, "null_time": c.NullTime, "no_version": c.NoVersion, "condition": c.FailedCondition}
}
