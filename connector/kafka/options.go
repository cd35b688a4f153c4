package kafka

import (
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The choices of the options that have a fixed set.
const (
	modeEarliest  = "earliest-offset"
	modeLatest    = "latest-offset"
	modeGroup     = "group-offsets"
	modeTimestamp = "timestamp"
	modeSpecific  = "specific-offsets"
	modeUnbounded = "unbounded"

	exactlyOnce = "exactly-once"
	atLeastOnce = "at-least-once"
	noGuarantee = "none"

	partitionFixed      = "fixed"
	partitionRoundRobin = "round-robin"

	exceptKey = "EXCEPT_KEY"
)

var (
	optTopic        = connector.Option{Key: "topic"}
	optTopicPattern = connector.Option{Key: "topic-pattern"}

	optFormat        = connector.Option{Key: "format"}
	optValueFormat   = connector.Option{Key: "value.format"}
	optKeyFormat     = connector.Option{Key: "key.format"}
	optKeyFields     = connector.Option{Key: "key.fields"}
	optKeyPrefix     = connector.Option{Key: "key.fields-prefix"}
	optFieldsInclude = connector.Option{Key: "value.fields-include", Default: "ALL", Values: []string{"ALL", exceptKey}}

	startupOptions = boundaryOptions{
		mode:    connector.Option{Key: "scan.startup.mode", Values: []string{modeEarliest, modeLatest, modeGroup, modeTimestamp, modeSpecific}},
		offsets: connector.Option{Key: "scan.startup.specific-offsets"},
		millis:  connector.Option{Key: "scan.startup.timestamp-millis"},
	}
	boundedOptions = boundaryOptions{
		mode: connector.Option{Key: "scan.bounded.mode", Default: modeUnbounded,
			Values: []string{modeUnbounded, modeLatest, modeGroup, modeTimestamp, modeSpecific}},
		offsets: connector.Option{Key: "scan.bounded.specific-offsets"},
		millis:  connector.Option{Key: "scan.bounded.timestamp-millis"},
	}

	optGuarantee   = connector.Option{Key: "sink.delivery-guarantee", Values: []string{exactlyOnce, atLeastOnce, noGuarantee}}
	optIDPrefix    = connector.Option{Key: "sink.transactional-id-prefix", Default: "asof"}
	optPartitioner = connector.Option{Key: "sink.partitioner", Default: "default", Values: []string{"default", partitionFixed, partitionRoundRobin}}
)

// tableOptions returns the connector's options, without those of its formats.
func tableOptions(upsert bool) []connector.Option {
	const pool = "all jobs share the workers of parallelism.default"
	options := []connector.Option{
		optTopic, optTopicPattern, optFormat, optValueFormat, optKeyFormat, optKeyPrefix, optFieldsInclude,
		startupOptions.mode, startupOptions.offsets, startupOptions.millis,
		boundedOptions.mode, boundedOptions.offsets, boundedOptions.millis,
		optGuarantee, optIDPrefix, optPartitioner,
		{Key: "scan.topic-partition-discovery.interval", NoEffect: "partitions are listed each time that a job asks for the end offsets"},
		{Key: "scan.parallelism", NoEffect: pool},
		{Key: "sink.parallelism", NoEffect: pool},
		{Key: "sink.transaction-naming-strategy", NoEffect: "a job uses one transactional id"},
	}
	if upsert {
		const unbuffered = "every change is written"
		options = append(options,
			connector.Option{Key: "sink.buffer-flush.max-rows", NoEffect: unbuffered},
			connector.Option{Key: "sink.buffer-flush.interval", NoEffect: unbuffered})
	} else {
		options = append(options, optKeyFields)
	}
	return slices.Concat(options, propertyOptions())
}

func missingOption(o connector.Option) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' is required", o.Key)
}

func conflictingOptions(a, b connector.Option) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "options '%s' and '%s' cannot both be given", a.Key, b.Key)
}

// integer reads an option that is a whole number from least to most.
func integer(opts connector.Options, o connector.Option, least, most int64) (int64, error) {
	value := o.Get(opts)
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < least || n > most {
		return 0, o.Invalid(value).Hint("Give a whole number from %d to %d.", least, most)
	}
	return n, nil
}

// list splits value at any of the separators, and drops blank items.
func list(value, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
