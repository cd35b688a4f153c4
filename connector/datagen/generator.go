package datagen

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// generator makes the values of a column, or of a part of one. It is safe for concurrent use.
type generator struct {
	typ      types.Type
	nullRate float64
	size     float64 // about how many bytes a value takes at most
	// value appends one of the bytes layout to the draw's bytes, and returns any other.
	value func(*draw) types.Value
}

// next returns a value, whose bytes are the draw's from where they ended before.
func (g *generator) next(d *draw) types.Value {
	if g.nullRate > 0 && d.fraction() < g.nullRate {
		return types.Null
	}
	start := len(d.bytes)
	x := g.value(d)
	x.Bytes = d.bytes[start:]
	return x
}

const (
	defaultLength = 100
	defaultItems  = 3
)

// generator reads the options of a field, whose parts are named as in "fields.tags.element.length".
func (o *options) generator(name string, t types.Type, isColumn bool) *generator {
	g, prefix := &generator{typ: t, size: 16}, "fields."+name+"."
	if kind, _ := o.get(prefix+"kind", "random", "sequence"); kind == "sequence" {
		if !isColumn {
			o.refuse(prefix+"kind", "Only a whole column can be a sequence.")
		}
		o.sequence(g, prefix)
		return g
	}
	if text, ok := o.get(prefix + "null-rate"); ok {
		var err error
		if g.nullRate, err = strconv.ParseFloat(text, 64); err != nil || !(g.nullRate >= 0 && g.nullRate <= 1) {
			o.refuse(prefix+"null-rate", "Give a number from 0 to 1.")
		}
	}
	switch t.Kind {
	case types.Bool:
		g.value = func(d *draw) types.Value { return types.Value{Int: d.between(0, 1)} }
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Decimal, types.Numeric:
		o.number(g, prefix)
	case types.Text, types.Bytea, types.JSONB:
		o.text(g, prefix)
	case types.Date, types.Time, types.Timestamp, types.Timestamptz:
		o.time(g, prefix)
	case types.Interval:
		g.value = func(d *draw) types.Value {
			return types.Value{Wide: types.IntervalValue{Micros: d.between(0, types.MicrosPerDay-1)}.Wide()}
		}
	case types.UUID:
		g.value = func(d *draw) types.Value {
			d.bytes = binary.BigEndian.AppendUint64(d.bytes, d.bits()&^0xf000|0x4000) // version 4
			d.bytes = binary.BigEndian.AppendUint64(d.bytes, d.bits()>>2|1<<63)
			return types.Value{}
		}
	case types.Array, types.Row, types.Map:
		o.nested(g, name)
	default:
		o.fail(sqlerr.New(sqlerr.FeatureNotSupported, "connector 'datagen' cannot make values of type %s", t))
	}
	return g
}

func (o *options) sequence(g *generator, prefix string) {
	t := g.typ
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	switch {
	case t.IsInteger():
		most = types.MaxInteger(t.Kind)
		least = ^most
	case t.Kind == types.Decimal && t.Precision-t.Scale <= types.MaxNarrowPrecision:
		most = types.Pow10(max(t.Precision-t.Scale, 0)) - 1
		least = -most
	case t.Kind == types.Text && t.Precision > 0 && t.Precision <= types.MaxNarrowPrecision:
		most = types.Pow10(t.Precision) - 1
		least = -(most / 10)
	case t.Kind != types.Text && t.Kind != types.Bytea && t.Kind != types.Decimal && t.Kind != types.Numeric && t.Layout() != types.FloatLayout:
		o.refuse(prefix+"kind", "A column of type %s can only be random.", t)
	}
	for _, key := range []string{prefix + "start", prefix + "end"} {
		if _, ok := o.given[key]; !ok {
			o.fail(sqlerr.New(sqlerr.InvalidParameterValue, "a sequence needs the option '%s'", key))
		}
	}
	start := o.integer(prefix+"start", 0, least, most)
	end := o.integer(prefix+"end", start, start, most)
	o.rows = min(o.rows, int64(min(uint64(end-start), math.MaxInt64-2))+1)
	g.value = func(d *draw) types.Value {
		var room [20]byte
		switch n := start + d.row; {
		case t.IsInteger():
			return types.Value{Int: n}
		case t.Kind == types.Bytea:
			d.bytes = binary.BigEndian.AppendUint64(d.bytes, uint64(n))
		case t.Layout() == types.BytesLayout:
			d.bytes = strconv.AppendInt(d.bytes, n, 10)
		default:
			x, _ := types.Parse(t, strconv.AppendInt(room[:0], n, 10))
			return x
		}
		return types.Value{}
	}
}

// numericAs is what a numeric with no precision is made as: Flink's DECIMAL.
var numericAs = types.DecimalOf(10, 0)

func (o *options) number(g *generator, prefix string) {
	t := g.typ
	if t.Kind == types.Numeric {
		t = numericAs
	}
	var least, most types.Value
	switch t.Layout() {
	case types.FloatLayout:
		if most.Float = math.MaxFloat64; t.Kind == types.Float4 {
			most.Float = math.MaxFloat32
		}
	case types.WideLayout:
		most.Wide = types.WidePow10(t.Precision).Sub(types.WideOf(1))
	default:
		if most.Int = types.MaxInteger(t.Kind); t.IsInteger() {
			least.Int = ^most.Int
		} else {
			most.Int = types.Pow10(t.Precision) - 1
		}
	}
	least, most = o.bound(prefix+"min", t, least), o.bound(prefix+"max", t, most)
	if types.Compare(t, least, most) > 0 {
		o.fail(sqlerr.New(sqlerr.InvalidParameterValue, "option '%smin' is above '%[1]smax'", prefix).Hint("Set both."))
	}
	switch {
	case t.Layout() == types.FloatLayout:
		g.value = func(d *draw) types.Value {
			f := d.fraction()
			x := min(max(float64(least.Float*(1-f))+float64(most.Float*f), least.Float), most.Float)
			if t.Kind == types.Float4 {
				x = float64(float32(x))
			}
			return types.Value{Float: x}
		}
	case t.Layout() == types.WideLayout:
		g.value = func(d *draw) types.Value { return types.Value{Wide: d.betweenWide(least.Wide, most.Wide)} }
	case g.typ.Kind == types.Numeric:
		g.value = func(d *draw) types.Value {
			d.bytes = strconv.AppendInt(d.bytes, d.between(least.Int, most.Int), 10)
			return types.Value{}
		}
	default:
		g.value = func(d *draw) types.Value { return types.Value{Int: d.between(least.Int, most.Int)} }
	}
}

func (o *options) bound(key string, t types.Type, otherwise types.Value) types.Value {
	text, ok := o.get(key)
	if !ok {
		return otherwise
	}
	x, err := types.Parse(t, []byte(text))
	if err != nil || math.IsNaN(x.Float) || math.IsInf(x.Float, 0) {
		o.refuse(key, "Give a finite value of type %s.", t)
		return otherwise
	}
	return x
}

// betweenWide draws as many bits as the span has, until they lie within it.
func (d *draw) betweenWide(least, most types.Wide) types.Wide {
	span := most.Sub(least)
	if span.Hi == 0 {
		return least.Add(types.Wide{Lo: uint64(d.between(0, int64(span.Lo)))})
	}
	for {
		high, low := d.bits()>>bits.LeadingZeros64(uint64(span.Hi)), d.bits()
		if high < uint64(span.Hi) || high == uint64(span.Hi) && low <= span.Lo {
			return least.Add(types.Wide{Hi: int64(high), Lo: low})
		}
	}
}

// text makes hexadecimal digits, any bytes, or for jsonb a string of such digits.
func (o *options) text(g *generator, prefix string) {
	t, length, most := g.typ, int64(defaultLength), int64(math.MaxInt32)
	if t.Kind == types.Text && t.Precision > 0 {
		length, most = int64(t.Precision), int64(t.Precision)
	}
	length = o.integer(prefix+"length", length, 0, most)
	shortest := length
	if varies, _ := o.get(prefix+"var-len", connector.Booleans...); varies == "true" {
		shortest = min(1, length)
	}
	g.size += float64(length)
	g.value = func(d *draw) types.Value {
		start := len(d.bytes)
		if t.Kind == types.JSONB {
			d.bytes = append(d.bytes, '"')
		}
		var x uint64
		for i := range d.between(shortest, length) {
			if i%8 == 0 {
				x = d.bits()
			}
			c := byte(x >> (i % 8 * 8))
			if t.Kind != types.Bytea {
				c = "0123456789abcdef"[c&15]
			}
			d.bytes = append(d.bytes, c)
		}
		if t.Kind == types.JSONB {
			text := append(d.bytes, '"')
			both, _ := types.AppendJSONB(text, text[start:])
			d.bytes = append(both[:start], both[len(text):]...)
		}
		return types.Value{}
	}
}

// time gives the time at which the row is due.
func (o *options) time(g *generator, prefix string) {
	t, past := g.typ, int64(0)
	if t.IsTimestamp() {
		if text, ok := o.get(prefix + "max-past"); ok {
			duration, err := config.ParseDuration(text)
			if past = duration.Microseconds(); err != nil {
				o.refuse(prefix+"max-past", "Give a time such as '10 s'.")
			}
		}
	}
	unit := types.Pow10(6 - min(t.Scale, 6))
	g.value = func(d *draw) types.Value {
		micros := min(d.timeOf(d.row), types.MaxTimestamp) - d.between(0, past)
		micros -= (micros%unit + unit) % unit
		switch date, clock := types.SplitTimestamp(micros); t.Kind {
		case types.Date:
			return types.Value{Int: date}
		case types.Time:
			return types.Value{Int: clock}
		}
		return types.Value{Int: micros}
	}
}

func (o *options) nested(g *generator, name string) {
	t, count := g.typ, int64(1)
	if t.Kind != types.Row {
		count = o.integer("fields."+name+".length", defaultItems, 0, math.MaxInt32)
	}
	var parts []*generator
	for i, f := range t.Fields() {
		switch t.Kind {
		case types.Array:
			f.Name = "element"
		case types.Map:
			f.Name = [...]string{"key", "value"}[i]
		}
		part := o.generator(name+"."+f.Name, f.Type, false)
		parts, g.size = append(parts, part), g.size+float64(count)*part.size
	}
	g.value = func(d *draw) types.Value {
		start := len(d.bytes)
		for range count {
			for _, part := range parts {
				part.appendItem(d)
			}
		}
		if t.Kind == types.Map {
			d.bytes = types.FinishMap(d.bytes, start, t)
		}
		return types.Value{}
	}
}

func (g *generator) appendItem(d *draw) {
	if g.typ.Layout() != types.BytesLayout {
		x := g.next(d)
		d.bytes = types.AppendItem(d.bytes, g.typ, x)
		return
	}
	var start int
	if d.bytes, start = types.OpenItem(d.bytes); g.next(d).Null {
		d.bytes = types.AppendNullItem(d.bytes[:start-1])
	} else {
		d.bytes = types.CloseItem(d.bytes, start)
	}
}
