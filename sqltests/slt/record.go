// Package slt runs sqllogictest files against a server, over the wire. The
// format is that of sqllogictest-rs, with directives for Kafka, files and
// restarts; sqltests/README.md describes it.
package slt

import (
	"regexp"
	"time"
)

// record is one directive with the lines that belong to it.
type record struct {
	directive string
	line      int // of the directive, from 1
	// target is the directive's subject: a topic, a path, a connection, a control or a pattern.
	target string
	// body is the SQL, the Kafka records or the file's content.
	body []string

	// expected holds the lines under "----". They are lines[from:to] of the
	// file, counting the "----" itself, which may be absent.
	expected []string
	from, to int

	failure  *failure // set if the SQL must fail
	count    int64    // of "statement count" and "topic"; otherwise -1
	columns  int
	sort     sortMode
	attempts int
	backoff  time.Duration

	partition int32 // -1 if not given
	keyed     bool
	timestamp time.Time
	headers   []string // of a produce, as NAME:VALUE
	// schemaID and keySchemaID are 0 if not given.
	schemaID, keySchemaID int
	// These say how a consume shows a record.
	showHeaders, hex, avro bool

	value   string         // of a control
	pattern *regexp.Regexp // of a notice
}

// failure is what an error must look like. Fields that are empty ask nothing.
type failure struct {
	code    string
	pattern *regexp.Regexp
}

type sortMode string

const (
	noSort    sortMode = "nosort"
	rowSort   sortMode = "rowsort"
	valueSort sortMode = "valuesort"
)

func isSortMode(word string) bool {
	mode := sortMode(word)
	return mode == noSort || mode == rowSort || mode == valueSort
}

// How a file writes what would otherwise be invisible.
const (
	nullText  = "NULL"
	emptyText = "(empty)"
	keyArrow  = " => "
	separator = "----"
)
