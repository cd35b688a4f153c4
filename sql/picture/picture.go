// Package picture writes numbers by the templates of to_char, such as FM9,990.00.
package picture

import (
	"bytes"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Picture is a template for numbers. It never changes.
type Picture struct {
	// Whole and Scale count the places for digits before the point and after it.
	Whole, Scale int

	pieces []piece
	// firstZero and lastZero are the places of those 0s among all the digits, or -1.
	firstZero, lastZero int
	point, unpadded     bool
	// sign is the keyword that says how the sign is written: S, PR, MI or SG.
	sign string
	// signLast is set if S comes after the digits.
	signLast bool
}

// piece is a keyword, or else text that stands for itself.
type piece struct{ keyword, text string }

var (
	keywords = strings.Fields("EEEE FM MI PL PR RN SG SP TH 0 9 . , B C D G L S V")
	synonyms = map[string]string{"D": ".", "G": ","}
)

// New reads a template.
func New(s string) (*Picture, error) {
	p := &Picture{firstZero: -1, lastZero: -1}
	for s != "" {
		i := slices.IndexFunc(keywords, func(k string) bool { return strings.HasPrefix(s, k) || strings.HasPrefix(s, strings.ToLower(k)) })
		if i < 0 {
			p.pieces = append(p.pieces, piece{text: calendar.CutLiteral(&s)})
			continue
		}
		keyword := keywords[i]
		if s = s[len(keyword):]; synonyms[keyword] != "" {
			keyword = synonyms[keyword]
		}
		if err := p.add(keyword); err != nil {
			return nil, err
		}
	}
	if p.sign == "S" && !p.point {
		at := slices.Index(p.pieces, piece{keyword: "S"})
		p.signLast = !slices.ContainsFunc(p.pieces[at:], piece.isDigit)
	}
	return p, nil
}

func (p piece) isDigit() bool { return p.keyword == "9" || p.keyword == "0" }

func (p *Picture) add(keyword string) error {
	next := piece{keyword: keyword}
	misplaced := sqlerr.New(sqlerr.SyntaxError, "%q cannot stand here in the template", keyword).Hint("A template has one point and one way to write the sign, and PR comes last.")
	switch keyword {
	case "EEEE", "RN", "TH", "V", "PL":
		return sqlerr.New(sqlerr.FeatureNotSupported, "%q in the template of a number is not supported", keyword).Hint("The keywords are 9, 0, the point, the comma, D, G, L, S, MI, SG, PR and FM.")
	case "0", "9":
		if p.sign == "PR" {
			return misplaced
		}
		if keyword == "0" {
			if p.lastZero = p.Whole + p.Scale; p.firstZero < 0 && !p.point {
				p.firstZero = p.lastZero
			}
		}
		if p.point {
			p.Scale++
		} else {
			p.Whole++
		}
	case ".":
		if p.point {
			return misplaced
		}
		p.point = true
	case "S", "PR", "MI", "SG":
		if p.sign != "" {
			return misplaced
		}
		p.sign, p.signLast = keyword, keyword == "S" && p.point
	case "FM":
		p.unpadded = true
	}
	p.pieces = append(p.pieces, next)
	return nil
}

// writer holds the state of one call of Append.
type writer struct {
	*Picture
	dst              []byte
	whole, fraction  []byte
	negative         bool
	showsPoint       bool
	signed, inNumber bool
	// end is where the latest digit or point ends in dst.
	end int
}

// Append writes a number, given as its digits with at most Scale after the point.
func (p *Picture) Append(dst, number []byte) []byte {
	w := writer{Picture: p, dst: dst, end: -1}
	number, w.negative = bytes.CutPrefix(number, []byte("-"))
	w.whole, w.fraction, _ = bytes.Cut(number, []byte("."))
	if w.showsPoint = p.Scale > 0 && w.whole[0] <= '9'; len(w.whole) > p.Whole {
		w.whole, w.fraction, w.showsPoint = bytes.Repeat([]byte("#"), p.Whole), bytes.Repeat([]byte("#"), len(w.fraction)), true
	} else if !w.showsPoint {
		w.fraction = nil
	}
	if p.unpadded {
		w.fraction = w.fraction[:max(len(bytes.TrimRight(w.fraction, "0")), min(p.lastZero+1-p.Whole, len(w.fraction)))]
	}
	if string(w.whole) == "0" && p.Scale > 0 && len(w.fraction) > 0 {
		w.whole = nil
	}
	place := 0
	for _, piece := range p.pieces {
		if w.write(piece, place); piece.isDigit() {
			place++
		}
	}
	switch {
	case w.end < 0:
		return w.dst
	case p.signLast:
		return slices.Insert(w.dst, w.end, w.choose("-", "+")...)
	case p.sign == "PR":
		return slices.Insert(w.dst, w.end, w.choose(">", w.blank())...)
	}
	return w.dst
}

func (w *writer) blank() string {
	if w.unpadded {
		return ""
	}
	return " "
}

func (w *writer) choose(negative, positive string) []byte {
	if w.negative {
		return []byte(negative)
	}
	return []byte(positive)
}

// put writes a digit or the point, and before the first of them the sign.
func (w *writer) put(c byte) {
	switch {
	case w.signed:
	case w.sign == "":
		w.dst = append(w.dst, w.choose("-", w.blank())...)
	case w.sign == "PR":
		w.dst = append(w.dst, w.choose("<", w.blank())...)
	case w.sign == "S" && !w.signLast:
		w.dst = append(w.dst, w.choose("-", "+")...)
	}
	w.dst = append(w.dst, c)
	w.signed, w.inNumber, w.end = true, c != '.', len(w.dst)
}

func (w *writer) write(p piece, place int) {
	switch p.keyword {
	case "0", "9":
		switch first := w.Whole - len(w.whole); {
		case place >= w.Whole+len(w.fraction):
			w.inNumber = false
		case place >= w.Whole:
			w.put(w.fraction[place-w.Whole])
		case place >= first:
			w.put(w.whole[place-first])
		case w.firstZero >= 0 && place >= w.firstZero:
			w.put('0')
		default:
			w.dst = append(w.dst, w.blank()...)
		}
	case ".":
		if w.showsPoint {
			w.put('.')
		}
	case ",":
		if w.inNumber {
			w.dst = append(w.dst, ',')
		} else {
			w.dst = append(w.dst, w.blank()...)
		}
	case "L": // The C locale has no currency.
		w.dst = append(w.dst, ' ')
	case "MI":
		w.dst = append(w.dst, w.choose("-", w.blank())...)
	case "SG":
		w.dst = append(w.dst, w.choose("-", "+")...)
	default:
		w.dst = append(w.dst, p.text...)
	}
}
