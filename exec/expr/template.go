package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/picture"
	"github.com/asofdb/asof/sql/types"
)

var templateBuilders = map[string]builder{
	"write_datetime": typed(writeDatetime),
	"read_datetime":  typed(readDatetime),
	"write_number":   typed(writeNumber),
}

func writeDatetime(c *scalar.Call) kernel {
	k := c.Args[0].Type().Kind
	templates := memoOf(func(text string) (*calendar.Template, error) {
		if text == "" {
			return nil, errNull
		}
		return calendar.NewTemplate(text), nil
	})
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		switch t, err := templates.get(args[1].bytes(i)); {
		case err != nil:
			return dst, err
		case k == types.Interval:
			return t.AppendInterval(dst, args[0].interval(i))
		default:
			return t.AppendTimestamp(dst, args[0].int(i), k == types.Timestamptz), nil
		}
	})
}

func readDatetime(c *scalar.Call) kernel {
	templates := memoOf(func(text string) (*calendar.Template, error) {
		t := calendar.NewTemplate(text)
		return t, t.CheckReadable()
	})
	return toSlot(func(args []operand, i int) (int64, error) {
		t, err := templates.get(args[1].bytes(i))
		if err != nil {
			return 0, err
		}
		local, ahead, err := t.Read(args[0].bytes(i))
		if date, _ := types.SplitTimestamp(local); err != nil || c.T.Kind == types.Date {
			return date, err
		}
		return checkTimestamp(local-ahead, true)
	})
}

func writeNumber(c *scalar.Call) kernel {
	t, pictures := c.Args[0].Type(), memoOf(picture.New)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		p, err := pictures.get(args[1].bytes(i))
		if err != nil {
			return dst, err
		}
		start := len(dst)
		if t.Layout() == types.FloatLayout {
			dst = appendFixed(dst, t, args[0].float(i), p.Scale)
		} else if text := args[0].bytes(i); !isFinite(text) {
			dst = appendPlaces(append(dst, text...), p.Scale)
		} else if dst, err = appendAtScale(dst, args[0].bytes(i), int32(min(p.Scale, types.MaxNumericScale))); err != nil {
			return dst, err
		}
		return rewriteTail(dst, start, p.Append), nil
	})
}

// appendPlaces gives NaN or Infinity a fraction, whose places show if the word does not fit.
func appendPlaces(dst []byte, n int) []byte {
	return append(append(dst, '.'), bytes.Repeat([]byte("0"), n)...)
}

// appendFixed writes a float with scale digits after its point, or as many as its type is sure of.
func appendFixed(dst []byte, t types.Type, x float64, scale int) []byte {
	sure := 15
	if t.Kind == types.Float4 {
		sure = 6
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		word := types.AppendText(dst, t, types.Value{Float: x})
		return appendPlaces(word, min(scale, max(sure-len(bytes.TrimPrefix(word[len(dst):], minus)), 0)))
	}
	whole := bytes.TrimPrefix(strconv.AppendFloat(dst, x, 'f', 0, 64)[len(dst):], minus)
	return strconv.AppendFloat(dst, x, 'f', min(scale, max(sure-len(whole), 0)), 64)
}
