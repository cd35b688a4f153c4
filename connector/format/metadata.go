package format

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// MetadataKey is a row in a connector's table of its own metadata.
type MetadataKey struct {
	Key  string
	Type types.Type
	// Writable is set if a sink can take the column.
	Writable bool
}

// Metadata gives the connector's own metadata for the records of one chunk.
type Metadata interface {
	// Metadata returns a value of the type of Host.Metadata[key]. Its bytes are
	// only borrowed until the next call.
	Metadata(key int, record int32) types.Value
}

// CheckMetadata refuses a column whose declared type cannot hold metadata of
// type from. An integer fits any integer type or text, and a timestamp either
// kind of timestamp at any precision.
func CheckMetadata(c connector.Column, from types.Type) error {
	switch to := c.Type; {
	case to.Kind == from.Kind,
		from.IsInteger() && (to.IsInteger() || to.Kind == types.Text),
		from.IsTimestamp() && to.IsTimestamp():
		return nil
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but metadata '%s' is of type %s",
		c.Name, c.Type, c.Metadata, from).Hint("Declare the column as %s.", from)
}

// AppendMetadata adds x, of type from, to v as a value of c, which has passed
// CheckMetadata. A time is cut to the declared precision, never rounded up into
// the future. The row is added even on an error.
func AppendMetadata(v *vector.Vector, c *connector.Column, from types.Type, x types.Value) error {
	to := c.Type
	if x.Null {
		v.AppendNull()
		if c.NotNull {
			return sqlerr.New(sqlerr.NotNullViolation, "metadata '%s' is null, and column %q is NOT NULL", c.Metadata, c.Name)
		}
		return nil
	}
	switch to.Kind {
	case types.Timestamp, types.Timestamptz:
		unit := microsPerDigit[min(to.Scale, 6)]
		x.Int -= (x.Int%unit + unit) % unit
	case types.Text:
		start := len(v.Data)
		if from.IsInteger() {
			v.Data = strconv.AppendInt(v.Data, x.Int, 10)
		} else {
			v.Data = append(v.Data, x.Bytes...)
		}
		v.EndBytes()
		switch text := v.Data[start:]; {
		case !utf8.Valid(text):
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, "metadata '%s' is %q, which is not valid UTF-8", c.Metadata, text)
		case to.Precision > 0 && utf8.RuneCount(text) > int(to.Precision):
			return sqlerr.New(sqlerr.StringDataRightTruncation, "metadata '%s' is %q, too long for column %q of type %s",
				c.Metadata, text, c.Name, to)
		}
		return nil
	}
	v.Append(x)
	if to.Kind == types.Int2 && (x.Int < math.MinInt16 || x.Int > math.MaxInt16) ||
		to.Kind == types.Int4 && (x.Int < math.MinInt32 || x.Int > math.MaxInt32) {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "metadata '%s' is %d, out of range for column %q of type %s",
			c.Metadata, x.Int, c.Name, to).Hint("Declare the column as bigint.")
	}
	return nil
}

var microsPerDigit = [7]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}
