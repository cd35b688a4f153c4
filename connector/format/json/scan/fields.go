package scan

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// The indexes of a Field that are not those of a name.
const (
	End     = -1 // the end of the object, or a fault
	unknown = -2
)

// Field is a field of an object, as a producer writes it.
type Field struct {
	// Index is the place of its name among those given to NewFields, or End.
	Index int
	// Spelling is 0 if the name matched exactly. Otherwise it tells apart the
	// spellings that match when case is ignored.
	Spelling uint64

	// lead is all the text between the previous value and this one, such as
	// `,"id":`, `{ "id": ` or `}`. Its first 16 bytes are also held as words.
	lead         []byte
	words, masks [2]uint64
	// next is the field that came after this one last time.
	next *Field
}

// Fields walks objects of one kind and finds the wanted fields in them.
//
// Producers write fields in a steady order, so it expects after each field the
// one that followed it before, and confirms that by comparing words. A lead is
// only remembered once it has been checked against the grammar, and a lead that
// opens an object only ever follows the start, so a match needs no other check.
type Fields struct {
	exact, folded map[string]int
	known         map[string]*Field // by lead
	start         Field
	// passing stands for the fields that there is no room to remember. Like a
	// never, it matches no text.
	passing Field
	scratch []byte
}

// never is what is expected before anything is known. It ends an object.
var never = &Field{Index: End, words: [2]uint64{1}}

// Bounds on what is remembered of objects whose names are data.
const (
	spareLeads  = 1024
	longestLead = 256
)

// NewFields returns a walker that finds the given names: exactly, or ignoring
// case if that fits only one. It is not safe for concurrent use.
func NewFields(names ...string) *Fields {
	f := &Fields{exact: map[string]int{}, folded: map[string]int{}, known: map[string]*Field{}}
	f.start.next, f.passing = never, *never
	f.passing.next = never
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

// First returns the first wanted field of the object at i, which lies inside
// depth others, and the position of its value. With an Index of End, the
// position is past the object.
func (f *Fields) First(s *Scanner, i, depth int) (*Field, int) {
	if !s.Enter(depth) {
		return never, s.end
	}
	return f.Next(s, &f.start, i, depth)
}

// Next is like First for the field after at, whose value ended at i.
func (f *Fields) Next(s *Scanner, at *Field, i, depth int) (*Field, int) {
	for {
		next, b := at.next, s.Buf
		head := (*[16]byte)(b[i : i+16 : i+16])
		differ := (Word(head[:], 0)&next.masks[0] ^ next.words[0]) | (Word(head[:], 8)&next.masks[1] ^ next.words[1])
		if n := len(next.lead); differ == 0 && (n <= 16 || bytes.HasPrefix(b[i:], next.lead)) {
			i = s.Space(i + n)
		} else {
			next, i = f.learn(s, at, i)
		}
		if next.Index != unknown {
			return next, i
		}
		at, i = next, s.Skip(i, depth+1)
	}
}

// learn reads the lead at start by the grammar, and expects it after at from now on.
func (f *Fields) learn(s *Scanner, at *Field, start int) (*Field, int) {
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
		}
		next.Index, next.Spelling = f.find(name)
	}
	at.next = next
	return next, s.Space(i)
}

func newField(lead []byte) *Field {
	field := &Field{lead: bytes.Clone(lead), next: never}
	for i, c := range lead[:min(len(lead), 16)] {
		field.words[i/8] |= uint64(c) << (i % 8 * 8)
		field.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return field
}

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
