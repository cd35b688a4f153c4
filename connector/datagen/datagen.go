// Package datagen is the connector 'datagen', which makes up rows. A row is a
// function of its number, a seed and when the reader first started, so a job
// that is restored gets the same rows again.
package datagen

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Connector is the connector 'datagen'.
var Connector = connector.Connector{
	Name: "datagen",
	Check: func(t connector.Table, env connector.Env) ([]string, error) {
		s, err := newSource(t, env)
		if err != nil {
			return nil, err
		}
		return s.notices, nil
	},
	Source: func(t connector.Table, env connector.Env) (connector.Source, error) { return newSource(t, env) },
}

var (
	rowsPerSecond = connector.Option{Key: "rows-per-second"}
	numberOfRows  = connector.Option{Key: "number-of-rows"}
	seedOption    = connector.Option{Key: "seed"}
	parallelism   = connector.Option{Key: "scan.parallelism", NoEffect: "rows are made by all of the job's workers"}
)

const defaultRate = 10_000

func newSource(t connector.Table, env connector.Env) (*source, error) {
	o := &options{given: t.Options, known: []connector.Option{rowsPerSecond, numberOfRows, seedOption, parallelism}, rows: math.MaxInt64}
	s := &source{table: t, rate: o.integer(rowsPerSecond.Key, defaultRate, 1, math.MaxInt64), seed: rand.Int64()}
	s.seed, o.rows = o.integer(seedOption.Key, s.seed, math.MinInt64, math.MaxInt64), o.integer(numberOfRows.Key, o.rows, 0, math.MaxInt64-1)
	var size float64
	for _, c := range t.Columns {
		if c.Metadata != "" {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "connector 'datagen' has no metadata for column %q", c.Name)
		}
		g := o.generator(c.Name, c.Type, true)
		s.columns, size = append(s.columns, g), size+g.size
	}
	for i, g := range s.columns {
		if c := t.Columns[i]; g.nullRate > 0 && (c.NotNull || slices.Contains(t.Key, i)) {
			o.fail(sqlerr.New(sqlerr.InvalidParameterValue, "column %q cannot be NULL, and has a 'null-rate'", c.Name))
		}
	}
	if limit := cmp.Or(env.MaxRecordSize, math.MaxInt32); size > float64(limit) {
		o.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a row would have about %.0f bytes, over the limit of %d (limits.record-size)", size, limit).
			Hint("Lower the 'length' of its fields."))
	}
	var err error
	s.notices, err = t.Options.Check(o.known)
	s.rows, s.mostInChunk = o.rows, int64(max(1, (4<<20)/max(size, 1)))
	return s, cmp.Or(o.err, err)
}

// options reads a table's options, and learns meanwhile which it may have. It keeps its first error.
type options struct {
	given connector.Options
	known []connector.Option
	// rows is the most that the table can have, or math.MaxInt64.
	rows int64
	err  error
}

func (o *options) fail(err error) { o.err = cmp.Or(o.err, err) }

func (o *options) get(key string, choices ...string) (value string, ok bool) {
	option := connector.Option{Key: key, Values: choices}
	o.known = append(o.known, option)
	_, ok = o.given[key]
	return option.Get(o.given), ok
}

func (o *options) refuse(key, hint string, args ...any) {
	o.fail(connector.Option{Key: key}.Invalid(o.given[key]).Hint(hint, args...))
}

func (o *options) integer(key string, otherwise, least, most int64) int64 {
	text, ok := o.get(key)
	if !ok {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		o.refuse(key, "Give a whole number from %d to %d.", least, most)
		return otherwise
	}
	return n
}
