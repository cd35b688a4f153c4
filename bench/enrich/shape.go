package enrich

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

// A Shape varies the tables of the workload. The output has the same six columns in each.
type Shape string

const (
	// Plain has a number for a key.
	Plain Shape = ""
	// StringKeys has the text of a UUID.
	StringKeys Shape = "string-keys"
	// CompositeKeys has a region and a number, neither of them unique alone.
	CompositeKeys Shape = "composite-keys"
	// Wide has orders of 40 columns, whose fields come in another order in every record.
	Wide Shape = "wide"
	// Chained joins an order to its customer, that to its account, and that to
	// its branch. They give the name, the tier and the country.
	Chained Shape = "chained"
)

var regions = []string{"americas", "emea", "apac", "anz"}

// appendKey writes the fields of a key, with a prefix to their names.
func (s Shape) appendKey(b []byte, prefix string, id int64) []byte {
	if n := int64(len(regions)); s == CompositeKeys {
		b = appendText(appendText(b, `"`, prefix), `region":"`, regions[id%n])
		b, id = append(b, `",`...), id/n
	}
	b = appendText(b, `"`, prefix)
	if s != StringKeys {
		return appendInt(b, `id":`, id)
	}
	uuid := xxh3.Hash128(binary.AppendVarint(make([]byte, 0, 16), id)).Bytes()
	b = hex.AppendEncode(append(b, `id":"`...), uuid[:4])
	for _, group := range [][]byte{uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:]} {
		b = hex.AppendEncode(append(b, '-'), group)
	}
	return append(b, '"')
}

// keyColumns returns the names and the type of each field of appendKey.
func (s Shape) keyColumns() []column {
	switch s {
	case StringKeys:
		return []column{{"id", "STRING"}}
	case CompositeKeys:
		return []column{{"region", "STRING"}, {"id", "BIGINT"}}
	}
	return []column{{"id", "BIGINT"}}
}

type column struct{ name, sqlType string }

// A dimension is one table of changing rows.
type dimension struct {
	table         string
	shape         Shape
	keys, updates int64
	// link is the column that holds a key of the next dimension, if there is one.
	link     string
	nextKeys int64
}

// dimensions lists them in the order of the joins. Each in a chain is a tenth of the one before.
func (s Spec) dimensions() []dimension {
	s = s.Pinned()
	all := []dimension{{table: customers, shape: s.Shape, keys: int64(s.Keys), updates: int64(s.Updates)}}
	if s.Shape != Chained {
		return all
	}
	for i, next := range []struct{ table, link string }{{"accounts", "account_id"}, {"branches", "branch_id"}} {
		d := &all[i]
		d.link, d.nextKeys = next.link, max(1, d.keys/10)
		all = append(all, dimension{table: next.table, shape: s.Shape, keys: d.nextKeys, updates: max(1, d.updates/10)})
	}
	return all
}

// linked returns the key that a version has in its link. It changes with the
// tier, so a wrong version shows further down the chain.
func (d *dimension) linked(id int64, v version) int64 {
	return 1 + (id*scatter+int64(v.tier))%d.nextKeys
}

// extraTypes are the types of a wide order's further columns, in turn.
var extraTypes = []column{
	{"code", "STRING"}, {"count", "INT"}, {"price", "DECIMAL(12, 2)"}, {"flag", "BOOLEAN"},
	{"note", "STRING"}, {"ref", "BIGINT"}, {"weight", "DOUBLE"}, {"time", "TIMESTAMP_LTZ(3)"},
}

// extraColumns bring the seven columns of an order to 40.
var extraColumns = func() (all []column) {
	for i := range 33 {
		kind := extraTypes[i%len(extraTypes)]
		all = append(all, column{fmt.Sprintf("%s_%d", kind.name, 1+i/len(extraTypes)), kind.sqlType})
	}
	return all
}()

// A widener turns orders into wide ones. The zero value is ready.
type widener struct {
	text   []byte
	fields [][]byte
}

// widen rewrites an order in place. No value of an order holds a comma.
func (w *widener) widen(order []byte, random *rand.Rand, time int64) []byte {
	b := append(w.text[:0], order[1:len(order)-1]...)
	for _, c := range extraColumns {
		b = append(appendText(b, `,"`, c.name), `":`...)
		switch n := random.Int64N(1_000_000); c.sqlType {
		case "STRING":
			b = append(appendInt(appendText(b, `"`, familyNames[n%int64(len(familyNames))]), "-", n), '"')
		case "BOOLEAN":
			b = append(b, [...]string{"false", "true"}[n%2]...)
		case "INT", "BIGINT":
			b = appendInt(b, "", n)
		case "TIMESTAMP_LTZ(3)":
			b = append(appendTime(b, `"`, time-n, orderTimeLayout), '"')
		default:
			b = appendCents(b, "", n)
		}
	}
	w.text, w.fields = b, slices.AppendSeq(w.fields[:0], bytes.SplitSeq(b, []byte(",")))
	random.Shuffle(len(w.fields), func(i, j int) { w.fields[i], w.fields[j] = w.fields[j], w.fields[i] })
	order = order[:1]
	for _, field := range w.fields {
		order = append(append(order, field...), ',')
	}
	order[len(order)-1] = '}'
	return order
}
