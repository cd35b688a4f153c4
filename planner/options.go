package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	connectorKey      = "connector"
	onErrorKey        = "on-error"
	idleTimeoutKey    = "scan.watermark.idle-timeout"
	maxWaitKey        = "join.max-wait"
	historyKey        = "join.history"
	emptyDimensionKey = "join.empty-dimension"
	missWaitKey       = "join.miss-wait"
	snapshotRowsKey   = "join.snapshot-rows"
	keyUpdateKey      = "primary-key-update"
	schemaChangeKey   = "schema-change"
	retentionKey      = "history.retention"
)

// PolicyKeys lists the options that go to a table's Policy, for the hint of an
// error about an unknown option.
var PolicyKeys = []string{
	onErrorKey, idleTimeoutKey, maxWaitKey, missWaitKey, historyKey, snapshotRowsKey, emptyDimensionKey,
	keyUpdateKey, schemaChangeKey, retentionKey,
}

const defaultIdleTimeout = time.Minute

var defaultPolicy = Policy{
	IdleTimeout: defaultIdleTimeout,
	MaxWait:     5 * time.Second,
	History:     24 * time.Hour,
	Retention:   Forever,
}

var onErrorNames = [...]string{OnErrorDefault: "default", OnErrorDeadLetter: "dead-letter", OnErrorFail: "fail", OnErrorSkip: "skip"}

// String returns the value of 'on-error' that asks for e.
func (e OnError) String() string { return onErrorNames[e] }

// applyOptions lays a WITH list or an OPTIONS hint over t, whose kind, key and
// watermark are settled, and which nobody else has seen yet.
func (t *Table) applyOptions(options []ast.Option) (notices []string, err error) {
	t.Options, t.Variables = maps.Clone(t.Options), maps.Clone(t.Variables)
	// What a policy option does may depend on the connector's, so those come first.
	isPolicy := func(o ast.Option) bool { return slices.Contains(PolicyKeys, o.Key) }
	ordered := slices.DeleteFunc(slices.Clone(options), isPolicy)
	ordered = append(ordered, slices.DeleteFunc(slices.Clone(options), func(o ast.Option) bool { return !isPolicy(o) })...)
	for _, o := range ordered {
		var noEffect string
		switch {
		case o.Env != "" && isPublic(o.Key):
			err = sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' cannot be given by env()", o.Key).At(o.ValuePos).
				Hint("Plans, checkpoints and system views hold its value. Write it in quotes.")
		case o.Key == connectorKey:
		case isPolicy(o):
			noEffect, err = t.setPolicy(o)
		case flinkTuning(o.Key) != "":
			noEffect = flinkTuning(o.Key)
		case t.Kind != ConnectorTable:
			err = unknownOption(o).Hint("A table with no 'connector' is stored, and takes only: %s.", strings.Join(PolicyKeys, ", ")).
				Suggest(o.Key, append([]string{connectorKey}, PolicyKeys...))
		case strings.HasPrefix(o.Key, "join.") || strings.HasPrefix(o.Key, "scan.watermark."):
			err = unknownOption(o).Suggest(o.Key, PolicyKeys)
		case ignoredFormat(o.Key) == "":
			t.Options[o.Key] = o.Value
			if delete(t.Variables, o.Key); o.Env != "" {
				t.Variables[o.Key] = o.Env
			}
		}
		if err != nil {
			return nil, err
		}
		if noEffect != "" {
			notices = append(notices, noEffectNotice(o.Key, noEffect))
		}
	}
	if !t.idleTimeoutGiven {
		t.Policy.IdleTimeout = defaultIdleTimeout
		if t.Policy.MaxWait == Forever {
			t.Policy.IdleTimeout = Forever
		}
	}
	return notices, t.applyIgnoreParseErrors(options)
}

// isPublic reports whether an option shapes a plan, or says which data a job's positions refer to.
func isPublic(key string) bool {
	return slices.Contains(PolicyKeys, key) || ignoredFormat(key) != "" || slices.Contains([]string{
		connectorKey, "format", "key.format", "value.format", "scan.startup.mode", "scan.bounded.mode",
		"topic", "topic-pattern", "path", "database-name", "schema-name", "table-name",
	}, key)
}

// setPolicy takes one of PolicyKeys. It says why, if the option can have no effect.
func (t *Table) setPolicy(o ast.Option) (noEffect string, err error) {
	if o.Key == keyUpdateKey && len(t.Key) == 0 {
		return "", sqlerr.New(sqlerr.InvalidTableDefinition, "option '%s' needs a primary key", o.Key).At(o.Pos)
	}
	if strings.HasPrefix(o.Key, "join.") && len(t.Key) == 0 {
		return "", sqlerr.New(sqlerr.InvalidTableDefinition, "option '%s' needs a primary key", o.Key).At(o.Pos).
			Hint("The join.* options go on the dimension: the table before FOR SYSTEM_TIME AS OF.")
	}
	if t.Watermark == nil && (o.Key == idleTimeoutKey || o.Key == maxWaitKey || o.Key == historyKey) {
		noEffect = "the table has no WATERMARK"
	}
	p := &t.Policy
	switch o.Key {
	case onErrorKey:
		var i int
		i, err = optionChoice(o, onErrorNames[OnErrorDeadLetter:]...)
		p.OnError = OnErrorDeadLetter + OnError(i)
	case idleTimeoutKey:
		t.idleTimeoutGiven = true
		// As in Flink, zero turns idleness off.
		if p.IdleTimeout, err = optionDuration(o); p.IdleTimeout == 0 {
			p.IdleTimeout = Forever
		}
	case maxWaitKey:
		p.MaxWait, err = optionDuration(o)
	case missWaitKey:
		p.MissWait, err = optionDuration(o)
	case snapshotRowsKey:
		var i int
		i, err = optionChoice(o, "from-beginning", "as-stamped")
		p.SnapshotAsStamped = i == 1
		if t.Watermark == nil || !stampedByChange(t) {
			noEffect = "the table's WATERMARK is not for the time of the change, from metadata"
		}
	case keyUpdateKey:
		var i int
		i, err = optionChoice(o, "apply", "fail")
		p.FailOnKeyUpdate = i == 1
	case schemaChangeKey:
		var i int
		i, err = optionChoice(o, "compatible", "fail", "ignore")
		p.SchemaChange = SchemaChange(i)
		if !t.namesItsColumns() {
			noEffect = "only change data and Avro say which columns their source has"
		}
	case historyKey:
		p.History, err = optionDuration(o)
	case emptyDimensionKey:
		var i int
		i, err = optionChoice(o, "wait", "join")
		p.JoinEmpty = i == 1
		if t.Kind == StoredTable {
			noEffect = "a join never waits for a stored table's first row"
		}
	case retentionKey:
		if t.Kind != StoredTable || len(t.Key) == 0 || t.Watermark == nil {
			return "", sqlerr.New(sqlerr.InvalidTableDefinition, "option '%s' needs a stored table with a primary key and a watermark", o.Key).
				At(o.Pos).Hint("No other table keeps its own history. What a join keeps is set by '%s'.", historyKey)
		}
		p.Retention, err = optionDuration(o)
	}
	return noEffect, err
}

// ignoredFormat returns the format that a key such as
// 'value.json.ignore-parse-errors' is about, and "" for any other key.
func ignoredFormat(key string) string {
	format, ok := strings.CutSuffix(strings.TrimPrefix(key, "value."), ".ignore-parse-errors")
	if ok && !strings.Contains(format, ".") {
		return format
	}
	return ""
}

// namesItsColumns reports whether t's records say which columns their source has.
func (t *Table) namesItsColumns() bool {
	format := strings.ToLower(cmp.Or(t.Options["value.format"], t.Options["format"]))
	return strings.HasSuffix(strings.ToLower(t.Connector), "-cdc") ||
		slices.ContainsFunc([]string{"debezium-", "canal-", "maxwell-", "avro-"}, func(prefix string) bool { return strings.HasPrefix(format, prefix) })
}

// applyIgnoreParseErrors takes Flink's spelling of 'on-error' = 'skip'.
func (t *Table) applyIgnoreParseErrors(options []ast.Option) error {
	settled := findOption(options, onErrorKey)
	for i, o := range options {
		format := ignoredFormat(o.Key)
		if format == "" {
			continue
		}
		if !strings.EqualFold(t.Options["format"], format) && !strings.EqualFold(t.Options["value.format"], format) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' needs the format '%s'", o.Key, format).At(o.Pos).
				Hint("'%s' = 'skip' works with any format.", onErrorKey)
		}
		choice, err := optionChoice(o, "true", "false")
		if err != nil {
			return err
		}
		switch skip, skipping := choice == 0, t.Policy.OnError == OnErrorSkip; {
		case skip == skipping:
		case settled != nil:
			return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' contradicts '%s'", o.Key, settled.Key).At(o.Pos).
				Hint("Keep one of them.")
		case skip:
			t.Policy.OnError = OnErrorSkip
		default:
			t.Policy.OnError = OnErrorDefault
		}
		settled = &options[i]
	}
	return nil
}

// flinkTuning says why one of Flink's options does nothing, and is "" for any other key.
func flinkTuning(key string) string {
	switch {
	case strings.HasPrefix(key, "scan.watermark.alignment."):
		return "facts wait in their log, so sources need no alignment"
	case key == "scan.watermark.emit.strategy":
		return "watermarks move with every batch"
	case key == "scan.parallelism", key == "sink.parallelism":
		return "a job has one pool of workers, set by parallelism.default"
	}
	return ""
}

func findOption(options []ast.Option, key string) *ast.Option {
	if i := slices.IndexFunc(options, func(o ast.Option) bool { return o.Key == key }); i >= 0 {
		return &options[i]
	}
	return nil
}

func optionChoice(o ast.Option, choices ...string) (int, error) {
	i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, o.Value) })
	if i < 0 {
		return 0, invalidOption(o).Hint("The choices are: %s.", strings.Join(choices, ", "))
	}
	return i, nil
}

func optionDuration(o ast.Option) (time.Duration, error) {
	// The bound keeps the sum of a clock reading and a duration from overflowing.
	const longest = 36500 * 24 * time.Hour
	if strings.EqualFold(o.Value, "forever") {
		return Forever, nil
	}
	d, err := config.ParseDuration(o.Value)
	if err != nil || d > longest {
		return 0, invalidOption(o).Hint("Write 'forever', or a duration of at most 100 years such as '500 ms', '5 s' or '1 d'.")
	}
	return d, nil
}

func unknownOption(o ast.Option) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unknown option '%s'", o.Key).At(o.Pos)
}

func invalidOption(o ast.Option) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value '%s' for option '%s'", o.Value, o.Key).At(o.ValuePos)
}

func noEffectNotice(key, why string) string {
	return fmt.Sprintf("option '%s' has no effect: %s", key, why)
}
