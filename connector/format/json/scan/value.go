package scan

// Kind is the kind of a JSON value.
type Kind uint8

// The kinds. A Broken string has an escape that is half of a surrogate pair:
// it is valid JSON, and stands for no text.
const (
	Null Kind = iota
	Bool
	Number
	String
	Broken
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a string", "an array", "an object"}[k]
}

// Value is a JSON value. Text is the content of a String, and the JSON text of
// any other. It is borrowed until the scanner's next call.
type Value struct {
	Kind Kind
	Text []byte
}

// Value reads the value at i, which lies inside depth others.
func (s *Scanner) Value(i, depth int) (Value, int) {
	kind := Number
	switch s.Buf[i] {
	case '"':
		return s.stringValue(i)
	case 'n':
		kind = Null
	case 't', 'f':
		kind = Bool
	case '[':
		kind = Array
	case '{':
		kind = Object
	}
	end := s.Skip(i, depth)
	if s.err != nil {
		return Value{}, s.end
	}
	return Value{Kind: kind, Text: s.Buf[i:end]}, end
}

// Skip steps over the value at i, which lies inside depth others.
func (s *Scanner) Skip(i, depth int) int {
	switch w := Word(s.Buf, i); {
	case byte(w) == '"':
		if end := Plain(s.Buf, i+1); s.Buf[end] == '"' {
			return end + 1
		}
		end, _ := s.skipString(i)
		return end
	case byte(w)-'0' <= 9 || byte(w) == '-':
		return s.number(i)
	case uint32(w) == nullWord || uint32(w) == trueWord:
		return i + 4
	case w&(1<<40-1) == falseWord:
		return i + 5
	case byte(w) == '{' || byte(w) == '[':
		return s.skipNested(i, depth)
	}
	return s.Expected(i, "a value")
}

// skipNested keeps its own stack, so that no limit on nesting can overflow Go's.
func (s *Scanner) skipNested(i, depth int) int {
	b := s.Buf
	s.open = s.open[:0]
	for s.err == nil {
		if c := b[i]; c != '{' && c != '[' {
			i = s.Space(s.Skip(i, depth))
		} else if !s.Enter(depth + len(s.open)) {
			break
		} else {
			s.open = append(s.open, c+2) // each bracket is two below its partner
			if i = s.Space(i + 1); b[i] != c+2 {
				if c == '{' {
					i = s.skipName(i)
				}
				continue
			}
		}
		for b[i] == s.open[len(s.open)-1] {
			if s.open = s.open[:len(s.open)-1]; len(s.open) == 0 {
				return i + 1
			}
			i = s.Space(i + 1)
		}
		closer := s.open[len(s.open)-1]
		if b[i] != ',' {
			return s.Expected(i, "',' or '"+string(rune(closer))+"'")
		}
		if i = s.Space(i + 1); closer == '}' {
			i = s.skipName(i)
		}
	}
	return s.end
}

func (s *Scanner) skipName(i int) int {
	if s.Buf[i] != '"' {
		return s.Expected(i, "a field name in double quotes")
	}
	i, _ = s.skipString(i)
	return s.colon(i)
}

func (s *Scanner) colon(i int) int {
	if i = s.Space(i); s.Buf[i] != ':' {
		return s.Expected(i, "':'")
	}
	return s.Space(i + 1)
}
