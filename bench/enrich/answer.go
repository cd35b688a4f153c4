package enrich

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"
)

// Answer sums up a job's output. It depends on the rows' values, but not on
// their order or on how an engine spells them. The zero value is no rows.
type Answer struct {
	Rows     int64
	Checksum uint64
}

func (a Answer) String() string {
	return fmt.Sprintf("%d rows with checksum %016x", a.Rows, a.Checksum)
}

func (a Answer) mustBe(right Answer) error {
	if a != right {
		return fmt.Errorf("wrong output: it has %v, and the answer has %v", a, right)
	}
	return nil
}

// addCopy counts a record that must be the same byte for byte.
func (a *Answer) addCopy(record []byte) error {
	a.Rows++
	a.Checksum += xxh3.Hash(record)
	return nil
}

// A row is one row of output.
type row struct {
	orderID, cents, time int64
	text                 [3][]byte // name, tier and country; nil is NULL
}

func (a *Answer) add(r *row) {
	b := make([]byte, 0, 128)
	for _, n := range [...]int64{r.orderID, r.cents, r.time} {
		b = binary.AppendVarint(b, n)
	}
	for _, text := range r.text {
		if text == nil {
			b = binary.AppendVarint(b, -1)
		} else {
			b = append(binary.AppendVarint(b, int64(len(text))), text...)
		}
	}
	a.Rows++
	a.Checksum += xxh3.Hash(b)
}

// Add counts one row of output: a JSON object of exactly the job's six columns.
func (a *Answer) Add(record []byte) error {
	var r row
	if err := r.parse(record); err != nil {
		return fmt.Errorf("output row %s: %w", record, err)
	}
	a.add(&r)
	return nil
}

// parse splits an object at its commas, which is several times as fast as
// encoding/json. No value of the workload holds a comma or needs an escape, so
// one that does is wrong anyway, and fails here or in the checksum.
func (r *row) parse(record []byte) error {
	fields, ok := unwrap(bytes.TrimSpace(record), '{', '}')
	if !ok {
		return errors.New("it is not an object")
	}
	const all = 1<<6 - 1
	seen := 0
	for field := range bytes.SplitSeq(fields, []byte(",")) {
		key, value, _ := bytes.Cut(field, []byte(":"))
		value = bytes.TrimSpace(value)
		var column int
		var err error
		switch string(bytes.TrimSpace(key)) {
		case `"name"`:
			r.text[0], err = parseText(value)
		case `"tier"`:
			column = 1
			r.text[1], err = parseText(value)
		case `"country"`:
			column = 2
			r.text[2], err = parseText(value)
		case `"order_id"`:
			column = 3
			r.orderID, err = strconv.ParseInt(string(value), 10, 64)
		case `"amount"`:
			column = 4
			r.cents, err = parseCents(value)
		case `"order_time"`:
			column = 5
			r.time, err = parseMillis(value)
		default:
			err = errors.New("the job has no such column")
		}
		if err == nil && seen&(1<<column) != 0 {
			err = errors.New("it appears twice")
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", key, err)
		}
		seen |= 1 << column
	}
	if seen != all {
		return errors.New("a column is missing")
	}
	return nil
}

func unwrap(b []byte, first, last byte) ([]byte, bool) {
	if len(b) < 2 || b[0] != first || b[len(b)-1] != last {
		return nil, false
	}
	return b[1 : len(b)-1], true
}

// parseText returns nil for null.
func parseText(value []byte) ([]byte, error) {
	text, quoted := unwrap(value, '"', '"')
	if !quoted && string(value) != "null" {
		return nil, errors.New("it is not a string")
	}
	return text, nil
}

// parseCents reads any spelling of a number: Flink writes 100.00 as 1E+2.
func parseCents(value []byte) (int64, error) {
	amount, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return 0, err
	}
	cents := math.Round(amount * 100)
	if cents/100 != amount {
		return 0, errors.New("it is not a whole number of cents")
	}
	return int64(cents), nil
}

func parseMillis(value []byte) (int64, error) {
	t, err := time.Parse(`"2006-01-02 15:04:05Z"`, string(value))
	if err != nil {
		return 0, err
	}
	if t.Nanosecond()%1e6 != 0 {
		return 0, errors.New("it is not a whole number of milliseconds")
	}
	return t.UnixMilli(), nil
}
