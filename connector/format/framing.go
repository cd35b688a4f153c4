package format

import (
	"golang.org/x/text/encoding"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Framing says how a format's records lie in a file, where nothing else marks
// their bounds. It is safe for concurrent use.
type Framing struct {
	// Inspect works out a file's layout from the start of its text, which is UTF-8
	// without a byte order mark. Unless last is set, it may return nil to be asked
	// again with more. The same arguments always give the same layout.
	Inspect func(head []byte, last bool) (*Layout, error)
	// Charset is that of files that do not say, or nil for UTF-8.
	Charset encoding.Encoding
	// Header starts each file that is written, and Suffix ends each of its records.
	Header []byte
	Suffix string
}

// OnlyInMessages is the Framing of a format whose records cannot be told apart in a file.
func OnlyInMessages(Spec) (*Framing, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "its records cannot be told apart in a file").
		Hint("Use it with Kafka, or choose a text format such as json or csv.")
}

// Layout is how one file holds its records.
type Layout struct {
	Splitter
	// Start is where the records begin, after any title and header.
	Start int
	// Fault, if set, makes the text before Start a bad record.
	Fault error
	// Newline is the byte by which lines are counted.
	Newline byte
	// Whole, if set, reports whether text is a whole record although it lacks its line end.
	Whole func(text []byte) bool
	// Decoder, if set, returns the decoder of this file's records, in place of the format's own.
	Decoder func(Spec) (Decoder, error)
}

// Splitter cuts text into records. It holds no state, so that a reader can go on
// from the end of any record knowing only where that is.
type Splitter interface {
	// Split appends to cut.Records, which is empty, up to most of the whole records
	// at the start of text, and sets the rest of cut. With last, nothing follows
	// text, and Split uses all of it unless it stops at most or before a fault.
	Split(cut *Cut, text []byte, most int, last bool)
	// Skip passes over one record that need not fit in memory. State is 0 at the
	// record's start, and otherwise what the call before returned. It returns 0
	// once the record has ended, and else has used all of text.
	Skip(text []byte, state uint64) (used int, next uint64)
}

// Cut is what a Splitter made of some text.
type Cut struct {
	// Records are slices of the text that keep its capacity, which tells where they start.
	Records []Record
	// Used is how many bytes were consumed, and Lines how many Newlines are among them.
	Used, Lines int
	// Fault, if set, is why the only record is bad.
	Fault error
}
