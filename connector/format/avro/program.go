package avro

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// program reads the records of one writer's schema straight into columns. It
// has a step for each field in the order in which they lie, and then one for
// each column that no field fills. It is never changed once compiled.
//
// A step's reader is the whole truth about its field. Its op is a short cut for
// the usual values, and leaves any other, and every fault, to the reader.
type program struct {
	steps []step
	// missing counts the columns to fill or check that get NULL for want of a field.
	missing int
}

type op uint8

const (
	noShortCut op = iota
	skipNumber
	skipBytes
	skipWidth
	readNumber  // a varint from low to high, times factor
	readDecimal // up to 8 bytes that need no scaling, from low to high
	readText
	readBytes
	readFloat
	readDouble
	readBoolean
)

type step struct {
	op op
	// In a union of a type and null, present and absent are the bytes of the two
	// branches. Where null needs the reader, absent equals present.
	union           bool
	present, absent byte
	// out is the place of the step's vector, or -1 if the value is not kept.
	out               int
	low, high, factor int64

	name string
	from *node // nil for a column that the writer does not have
	read reader
	// required says why the column cannot be NULL, if it cannot.
	required string
}

// target is a column that a program fills or checks.
type target struct {
	types.Column
	out      int
	required string
}

// targetsOf lists the physical columns. Those in read go to the vector at their own index.
func targetsOf(columns []connector.Column, read, key []int) []target {
	var targets []target
	for i, c := range columns {
		t := target{Column: types.Column{Name: c.Name, Type: c.Type}, out: -1}
		if slices.Contains(read, i) {
			t.out = i
		}
		if slices.Contains(key, i) {
			t.required = "part of the primary key"
		} else if c.NotNull {
			t.required = "NOT NULL"
		}
		if c.Metadata == "" {
			targets = append(targets, t)
		}
	}
	return targets
}

func namesOf(targets []target) []string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.Name
	}
	return names
}

// program compiles the reading of a record. declared may be nil.
func (k *compiler) program(record, declared *node, targets []target) *program {
	steps, missing := make([]step, len(record.fields)), 0
	for i, f := range record.fields {
		steps[i] = step{out: -1, name: f.name, from: f.typ}
	}
	for i, m := range match(record, declared, namesOf(targets)) {
		t, at := targets[i], m.written
		if t.out < 0 && t.required == "" {
			continue
		}
		if at < 0 {
			at, steps = len(steps), append(steps, step{name: t.Name})
			if m.declared == nil || !m.declared.hasDefault() {
				missing++
			}
		}
		s := &steps[at]
		if s.out, s.required = t.out, t.required; s.out >= 0 || s.from == nil {
			s.read = k.fieldReader(record, m, t.Column)
		}
		if s.out >= 0 && s.from != nil {
			conv := conversion{from: s.enterUnion(), to: t.Type}
			if m.declared != nil {
				conv.declared, _ = m.declared.typ.sole()
			}
			s.readShortly(conv.from, conv.meaning(), t.Type)
		}
	}
	for i := range steps {
		if s := &steps[i]; s.read == nil {
			s.skipShortly(s.enterUnion())
		}
	}
	return &program{steps: steps, missing: missing}
}

// enterUnion notes the branches of an optional field, and returns the type of its values.
func (s *step) enterUnion() *node {
	n, branch := s.from.sole()
	if s.union = branch >= 0; s.union {
		s.present, s.absent = byte(2*branch), byte(2*branch)
		if null := s.from.nullBranch(); null >= 0 && s.required == "" {
			s.absent = byte(2 * null)
		}
	}
	return n
}

func (s *step) skipShortly(n *node) {
	switch {
	case n.width > 0:
		s.op, s.factor = skipWidth, int64(n.width)
	case n.isInteger(), n.kind == enumKind:
		s.op = skipNumber
	case n.kind == bytesKind, n.kind == stringKind:
		s.op = skipBytes
	}
}

func (s *step) readShortly(n *node, l logical, to types.Type) {
	switch {
	case n.isInteger():
		if s.bound(l, to) {
			s.op = readNumber
		}
		if n.kind == intKind {
			s.low, s.high = max(s.low, math.MinInt32), min(s.high, math.MaxInt32)
		}
	case n.kind == bytesKind && l.form == decimalForm && to.Kind == types.Decimal:
		if to.Layout() == types.IntLayout && to.Scale == l.scale {
			s.op, s.high = readDecimal, types.Pow10(to.Precision)-1
			s.low = -s.high
		}
	case n.kind == stringKind && to.Kind == types.Text:
		// No text has more characters than bytes.
		if s.op, s.high = readText, int64(to.Precision); s.high == 0 {
			s.high = math.MaxInt64
		}
	case n.kind == bytesKind && to.Kind == types.Bytea:
		s.op = readBytes
	case n.kind == floatKind && to.Layout() == types.FloatLayout:
		s.op = readFloat
	case n.kind == doubleKind && to.Kind == types.Float8:
		s.op = readDouble
	case n.kind == booleanKind && to.Kind == types.Bool:
		s.op = readBoolean
	}
}

// bound sets the range of the numbers that need only be multiplied to be values of to.
func (s *step) bound(l logical, to types.Type) bool {
	if s.factor = 1; to.IsInteger() {
		s.high = types.MaxInteger(to.Kind)
		s.low = ^s.high
		return true
	}
	if l.form != countForm {
		l, _ = assumedCount(to)
	}
	micros := int64(l.unit / format.Microseconds)
	switch {
	case l.form != countForm || micros == 0 || !sameOrigin(l.typ, to) || to.Kind == types.Interval:
		return false
	case to.Kind == types.Date:
		s.low, s.high = types.MinTimestamp/micros, types.MaxTimestamp/micros
		return l.unit == format.Days
	case to.Kind == types.Time:
		s.factor, s.high = micros, types.MicrosPerDay/micros
	default:
		s.factor, s.low, s.high = micros, types.MinTimestamp/micros, types.MaxTimestamp/micros
	}
	return to.Scale >= l.typ.Scale
}

// run reads a record at c, and appends a row to cols. After a fault they may
// hold part of one.
func (p *program) run(c *cursor, cols []*vector.Vector) {
	buf, at := c.buf, c.at
	for k := range p.steps {
		s, i := &p.steps[k], at
		op := s.op
		if s.union {
			switch {
			case uint(i) >= uint(len(buf)):
				op = noShortCut
			case buf[i] == s.present:
				i++
			case buf[i] == s.absent:
				if at++; s.out >= 0 {
					cols[s.out].AppendNull()
				}
				continue
			default:
				op = noShortCut
			}
		}
		switch op {
		case noShortCut:
		case skipNumber:
			if _, end := varint(buf, i); end >= 0 {
				at = end
				continue
			}
		case skipWidth:
			if s.factor <= int64(len(buf)-i) {
				at = i + int(s.factor)
				continue
			}
		case skipBytes:
			if _, end := sized(buf, i); end >= 0 {
				at = end
				continue
			}
		case readNumber:
			if x, end := varint(buf, i); end >= 0 && x >= s.low && x <= s.high {
				v := cols[s.out]
				v.Ints, at = append(v.Ints, x*s.factor), end
				continue
			}
		case readDecimal:
			if start, end := sized(buf, i); end > start && end-start <= 8 {
				x := int64(int8(buf[start]))
				for _, b := range buf[start+1 : end] {
					x = x<<8 | int64(b)
				}
				if v := cols[s.out]; x >= s.low && x <= s.high {
					v.Ints, at = append(v.Ints, x), end
					continue
				}
			}
		case readText:
			if start, end := sized(buf, i); end >= 0 && int64(end-start) <= s.high && isPlainASCII(buf[start:end]) {
				cols[s.out].AppendBytes(buf[start:end])
				at = end
				continue
			}
		case readBytes:
			if start, end := sized(buf, i); end >= 0 {
				cols[s.out].AppendBytes(buf[start:end])
				at = end
				continue
			}
		case readFloat:
			if v := cols[s.out]; len(buf)-i >= 4 {
				v.Floats, at = append(v.Floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(buf[i:])))), i+4
				continue
			}
		case readDouble:
			if v := cols[s.out]; len(buf)-i >= 8 {
				v.Floats, at = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(buf[i:]))), i+8
				continue
			}
		case readBoolean:
			if v := cols[s.out]; i < len(buf) && buf[i] <= 1 {
				v.Ints, at = append(v.Ints, int64(buf[i])), i+1
				continue
			}
		}
		c.at = at
		if s.readFully(c, cols); c.err != nil {
			return
		}
		at = c.at
	}
	c.at = at
}

// sized returns where the bytes lie whose length is at i. If they do not, end is -1.
func sized(buf []byte, i int) (start, end int) {
	n, start := varint(buf, i)
	if start < 0 || uint64(n) > uint64(len(buf)-start) {
		return 0, -1
	}
	return start, start + int(n)
}

// isPlainASCII reports whether every byte is from 1 to 127.
func isPlainASCII(b []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var odd uint64
	for ; len(b) >= 8; b = b[8:] {
		w := binary.LittleEndian.Uint64(b)
		odd |= w | (w - ones)
	}
	for _, c := range b {
		odd |= uint64(c | (c - 1))
	}
	return odd&highs == 0
}

func (s *step) readFully(c *cursor, cols []*vector.Vector) {
	var x types.Value
	switch {
	case s.read == nil:
		n := c.resolve(s.from)
		c.skip(n)
		x.Null = n.kind == nullKind
	case s.out < 0:
		x, c.text = s.read(c, c.text[:0])
	default:
		v := cols[s.out]
		x, v.Data = s.read(c, v.Data)
		// For the bytes layout this ends the row that the reader has appended.
		v.Append(x)
	}
	if c.err != nil {
		c.err = inField(s.name, c.err)
	} else if x.Null && s.required != "" {
		how := "null"
		if s.from == nil {
			how = "missing"
		}
		c.fail(sqlerr.New(sqlerr.NotNullViolation, "field %q is %s, but its column is %s", s.name, how, s.required))
	}
}

// fieldsOf describes a record's fields for a vector.Shape. One that a column
// reads under another name has the column's.
func fieldsOf(record, declared *node, targets []target) []vector.Field {
	fields := make([]vector.Field, len(record.fields))
	for i, f := range record.fields {
		n, _ := f.typ.sole()
		fields[i] = vector.Field{Name: f.name, Type: n.logical.typ}
	}
	for i, m := range match(record, declared, namesOf(targets)) {
		if m.written >= 0 {
			fields[m.written].Name = targets[i].Name
		}
	}
	return fields
}
