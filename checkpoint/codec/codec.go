// Package codec writes and reads the fields of stored objects. Integers are
// varints, and bytes follow their length.
package codec

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Encoder appends fields to Data.
type Encoder struct{ Data []byte }

// Uint appends an unsigned integer.
func (e *Encoder) Uint(x uint64) { e.Data = binary.AppendUvarint(e.Data, x) }

// Int appends a signed integer.
func (e *Encoder) Int(x int64) { e.Data = binary.AppendVarint(e.Data, x) }

// Count appends the number of items that follow.
func (e *Encoder) Count(n int) { e.Uint(uint64(n)) }

// Bool appends a byte, 0 or 1.
func (e *Encoder) Bool(x bool) {
	if x {
		e.Uint(1)
	} else {
		e.Uint(0)
	}
}

// Bytes appends b after its length.
func (e *Encoder) Bytes(b []byte) {
	e.Count(len(b))
	e.Data = append(e.Data, b...)
}

// Text appends s after its length.
func (e *Encoder) Text(s string) {
	e.Count(len(s))
	e.Data = append(e.Data, s...)
}

// Decoder reads fields. After the first fault every field is zero, and Err and
// Finish report it, so a caller checks once.
type Decoder struct {
	what string
	data []byte
	err  error
}

// NewDecoder reads data. Errors call it what.
func NewDecoder(what string, data []byte) *Decoder { return &Decoder{what: what, data: data} }

// Version reads a format version and refuses one newer than latest.
func (d *Decoder) Version(latest uint64) uint64 {
	v := d.Uint()
	if d.err == nil && v > latest {
		d.data, d.err = nil, newer(d.what, v, latest)
	}
	return v
}

// CheckTextVersion is Version for a text that starts with its version and a colon.
// One that does not is left for its reader to find damaged.
func CheckTextVersion(what, text string, latest uint64) error {
	digits, _, _ := strings.Cut(text, ":")
	if v, err := strconv.ParseUint(digits, 10, 64); err == nil && v > latest {
		return newer(what, v, latest)
	}
	return nil
}

func newer(what string, version, latest uint64) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s has format version %d, and this asof reads up to version %d", what, version, latest).
		Hint("Use the asof that wrote it, or a later one.")
}

// Uint reads an unsigned integer.
func (d *Decoder) Uint() uint64 {
	x, n := binary.Uvarint(d.data)
	if n <= 0 {
		d.Fail("a number is cut short")
		return 0
	}
	d.data = d.data[n:]
	return x
}

// Int reads a signed integer.
func (d *Decoder) Int() int64 {
	z := d.Uint()
	return int64(z>>1) ^ -int64(z&1)
}

// Bool reads a truth value.
func (d *Decoder) Bool() bool { return d.Uint() != 0 }

// Count reads a number of items, each of at least one byte, so it is safe to allocate by.
func (d *Decoder) Count() int {
	n := d.Uint()
	if n > uint64(len(d.data)) {
		d.Fail("a length runs past the end")
		return 0
	}
	return int(n)
}

// Bytes reads bytes, which are borrowed from the input.
func (d *Decoder) Bytes() []byte {
	n := d.Count()
	b := d.data[:n:n]
	d.data = d.data[n:]
	return b
}

// Text reads a string.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// More reports whether any input is left.
func (d *Decoder) More() bool { return len(d.data) > 0 }

// Fail records a fault that the caller found in a field.
func (d *Decoder) Fail(reason string) {
	if d.err == nil {
		d.data, d.err = nil, sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %s", d.what, reason)
	}
}

// Err returns the first fault.
func (d *Decoder) Err() error { return d.err }

// Finish returns the first fault. Input that is left over is one.
func (d *Decoder) Finish() error {
	if d.More() {
		d.Fail("it has bytes past its end")
	}
	return d.err
}
