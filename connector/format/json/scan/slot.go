package scan

import (
	"math"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Slot says what Fields does with the values of one name. The zero Slot leaves
// them all to the caller.
type Slot struct {
	// Out is where values go, if the slot is set to Fill.
	Out *vector.Vector

	mode mode
	// object is the last object in which the name was met, and spelling how.
	object, spelling uint64
	// limit is the greatest integer, the most bytes of text, or the most digits
	// before a decimal's point. scale is the most digits after a point.
	limit int64
	scale int
	// minute is the value of the first 16 bytes of a recent timestamp.
	minute     int64
	minuteText [2]uint64
}

type mode uint8

const (
	manual mode = iota
	skip
	fillText
	fillTimestamp
	fillBool
	fillInteger // this and the rest take numbers
	fillDecimal
	fillFloat
)

// Skip makes Fields step over the values.
func (s *Slot) Skip() { s.mode = skip }

// Leave makes Fields hand every value to the caller.
func (s *Slot) Leave() { s.mode = manual }

// Fill makes Fields append to Out those values that are of type t just as they
// are written, with nothing to unescape, round or report. It hands the rest to
// the caller, as it does a name's second value in one object.
func (s *Slot) Fill(t types.Type) {
	switch s.mode, s.scale = manual, int(t.Scale); {
	case t.IsInteger():
		s.mode, s.limit = fillInteger, types.MaxInteger(t.Kind)
	case t.Kind == types.Decimal && t.Layout() == types.IntLayout:
		s.mode, s.limit = fillDecimal, int64(t.Precision-t.Scale)
	case t.Kind == types.Float8:
		s.mode = fillFloat
	case t.Kind == types.Bool:
		s.mode = fillBool
	case t.Kind == types.Text:
		if s.mode, s.limit = fillText, int64(t.Precision); t.Precision == 0 {
			s.limit = math.MaxInt64
		}
	case t.IsTimestamp():
		s.mode, s.scale = fillTimestamp, min(s.scale, 6)
		s.Remember([]byte("1970-01-01 00:00:00"), 0)
	}
}

// Remember tells a slot for timestamps what one stood for, before rounding. A
// slot reads only seconds by itself: it takes the timestamps of the last minute
// that it was told of, which in a stream are nearly all.
func (s *Slot) Remember(text []byte, micros int64) {
	// Only this shape is sure to lie in the minute that its start spells: an
	// offset moves it, and a 60th second or a seventh digit can carry.
	const shape = "9999-99-99 29:59:59.999999"
	if n := len(text); n > 0 && text[n-1] == 'Z' {
		text = text[:n-1]
	}
	if len(text) < len("2006-01-02 15:04:05") || len(text) > len(shape) || text[11] == '2' && text[12] > '3' {
		return
	}
	for i, c := range text {
		if most := shape[i]; c != most && (most-'0' > 9 || c-'0' > most-'0') && (most != ' ' || c != 'T') {
			return
		}
	}
	s.minute = micros - (micros%types.MicrosPerMinute+types.MicrosPerMinute)%types.MicrosPerMinute
	s.minuteText = [2]uint64{Word(text, 0), Word(text, 8)}
}
