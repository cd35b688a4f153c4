package scan

import (
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// The indexes of a Field that are not those of a name.
const (
	End     = -1 // the end of the object, or a fault
	unknown = -2
)

// Field is a field of an object, as a producer writes it. Its lead is all the
// text between the value before and its own, such as `,"id":` or `{ "id": `. The
// end of an object is a Field too.
type Field struct {
	// Index is the place of its name among those given to NewFields, or End.
	Index int

	// The lead, as words and the masks of their bytes that count.
	words, masks [2]uint64
	rest         []maskedWord
	length       int
	// next is the field that came after this one last time.
	next *Field
	// alike is the next field with the same guessKey.
	alike *Field
	slot  *Slot
	// spelling is 0 if the name matched exactly. Otherwise it tells apart the
	// spellings that match when case is ignored.
	spelling uint64
}

type maskedWord struct{ word, mask uint64 }

// Fields walks objects of one kind and finds the wanted fields in them.
//
// Producers write fields in a steady order, so it expects after each field the
// one that followed it before, and confirms that by comparing words. Failing
// that, it looks the text up by a hash. A lead is only remembered once it has been
// checked against the grammar, and a lead that opens an object only ever follows
// the start, so a match needs no other check.
type Fields struct {
	// Slots has an entry for each name.
	Slots []Slot
	// Surprises counts the fields, and the ends of objects, that were not the
	// expected ones. While it stands still, each object has the last one's fields.
	Surprises uint64

	object uint64 // counts objects
	met    int    // counts the names met in this one

	exact, folded map[string]int
	known         map[string]*Field // by lead
	guesses       [256]*Field       // chains of those, by guessKey
	start         Field
	// passing stands for the fields that there is no room to remember. Like
	// never, it matches no text.
	passing       Field
	unwanted, end Slot
	scratch       []byte
}

// never is what is expected before anything is known. It ends an object.
var never = &Field{Index: End, words: [2]uint64{1}}

// Bounds on what is remembered of objects whose names are data.
const (
	spareLeads  = 1024
	longestLead = 256
	mostAlike   = 8
)

// NewFields returns a walker that finds the given names: exactly, or ignoring
// case if that fits only one. It is not safe for concurrent use.
func NewFields(names ...string) *Fields {
	f := &Fields{Slots: make([]Slot, len(names)), exact: map[string]int{}, folded: map[string]int{}, known: map[string]*Field{}}
	f.start.next, f.passing = never, *never
	f.passing.next = never
	f.unwanted.Skip()
	for i, name := range names {
		f.exact[name] = i
		folded := string(fold(nil, []byte(name)))
		if _, taken := f.folded[folded]; taken {
			i = unknown
		}
		f.folded[folded] = i
	}
	return f
}

func fold(dst, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		dst, name = utf8.AppendRune(dst, unicode.ToLower(r)), name[size:]
	}
	return dst
}

// First starts on the object at i, which lies inside depth others. It returns the
// first field that its slot leaves to the caller, and the position of its value.
// With an Index of End, the position is past the object.
func (f *Fields) First(s *Scanner, i, depth int) (*Field, int) {
	f.object++
	f.met = 0
	if !s.Enter(depth) {
		return never, s.end
	}
	return f.Next(s, &f.start, i, depth)
}

// Next is like First for the fields after at, whose value ended at i.
func (f *Fields) Next(s *Scanner, at *Field, i, depth int) (*Field, int) {
	for {
		var atValue bool
		if at, i, atValue = f.quick(s.Buf, at, i); !atValue {
			f.Surprises++
			key := guessKey(s.Buf, i)
			guess := f.guesses[key]
			for guess != nil && !guess.isAt(s.Buf, i) {
				guess = guess.alike
			}
			if guess != nil && (byte(guess.words[0]) == '{') == (at == &f.start) {
				at.next = guess
				continue
			}
			at, i = f.learn(s, at, i, key)
		}
		if i = s.Space(i); at.Index == End || at.slot.mode != skip {
			return at, i
		}
		i = s.Skip(i, depth+1)
	}
}

// learn reads the lead at start by the grammar, and expects it after at from now on.
func (f *Fields) learn(s *Scanner, at *Field, start int, key byte) (*Field, int) {
	name, i := s.Name(start, at == &f.start)
	if s.err != nil {
		return never, s.end
	}
	lead := s.Buf[start:i]
	next := f.known[string(lead)]
	if next == nil {
		next = &f.passing
		if len(lead) <= longestLead && len(f.known) < 2*len(f.exact)+spareLeads {
			next = newField(lead)
			f.known[string(lead)] = next
			f.addGuess(next, key)
		}
		switch next.Index, next.spelling = f.find(name); next.Index {
		case End:
			next.slot = &f.end
		case unknown:
			next.slot = &f.unwanted
		default:
			next.slot = &f.Slots[next.Index]
		}
	}
	at.next = next
	return next, i
}

// addGuess puts a new field at the end of its chain, unless that is long.
func (f *Fields) addGuess(field *Field, key byte) {
	link := &f.guesses[key]
	for range mostAlike {
		if *link == nil {
			*link = field
			return
		}
		link = &(*link).alike
	}
}

func newField(lead []byte) *Field {
	all := make([]maskedWord, max(2, (len(lead)+7)/8))
	for i, c := range lead {
		all[i/8].word |= uint64(c) << (i % 8 * 8)
		all[i/8].mask |= 0xff << (i % 8 * 8)
	}
	return &Field{
		words: [2]uint64{all[0].word, all[1].word}, masks: [2]uint64{all[0].mask, all[1].mask}, rest: all[2:],
		length: len(lead), next: never,
	}
}

// Claim says how a field stands to others of its object that match the same name.
type Claim uint8

// The claims. An exact name beats any other, and of two fields with one spelling
// the later wins.
const (
	Sole      Claim = iota // it is the first
	Replaces               // it wins over the one before
	Yields                 // it loses to one with the exact name
	Ambiguous              // neither is exact, and they are spelled differently
)

// Claim notes that a field which was left to the caller is met.
func (f *Fields) Claim(at *Field) Claim {
	slot := at.slot
	switch {
	case slot.object != f.object:
		slot.object, slot.spelling = f.object, at.spelling
		f.met++
		return Sole
	case at.spelling == 0 || at.spelling == slot.spelling:
		slot.spelling = at.spelling
		return Replaces
	case slot.spelling == 0:
		return Yields
	}
	slot.spelling = mixedSpellings
	return Ambiguous
}

// mixedSpellings is no field's spelling: those are 0 or odd.
const mixedSpellings = 2

// Met returns how many names have been filled or claimed in the present object.
func (f *Fields) Met() int { return f.met }

// Has reports whether the name with the given index is one of those.
func (f *Fields) Has(index int) bool { return f.Slots[index].object == f.object }

func (f *Fields) find(name Value) (index int, spelling uint64) {
	switch name.Kind {
	case Null:
		return End, 0
	case Broken:
		return unknown, 0
	}
	if i, ok := f.exact[string(name.Text)]; ok {
		return i, 0
	}
	f.scratch = fold(f.scratch[:0], name.Text)
	if i, ok := f.folded[string(f.scratch)]; ok {
		return i, xxh3.Hash(name.Text) | 1
	}
	return unknown, 0
}

// Name reads up to the next value of an object: from its opening brace if first
// is set, and otherwise from the end of a value. At the end of the object, or
// after a fault, the name is Null.
func (s *Scanner) Name(i int, first bool) (Value, int) {
	b := s.Buf
	if first {
		if b[i] != '{' {
			return Value{}, s.Expected(i, "an object")
		}
		if i = s.Space(i + 1); b[i] == '}' {
			return Value{}, i + 1
		}
	} else {
		if i = s.Space(i); b[i] == '}' {
			return Value{}, i + 1
		}
		if b[i] != ',' {
			return Value{}, s.Expected(i, "',' or '}'")
		}
		i = s.Space(i + 1)
	}
	if b[i] != '"' {
		return Value{}, s.Expected(i, "a field name in double quotes")
	}
	name, i := s.stringValue(i)
	if i = s.colon(i); s.err != nil {
		return Value{}, i
	}
	return name, i
}
