package expr

import (
	"encoding/base64"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/types"
)

var flinkBuilders = map[string]builder{
	"write_java":     typed(writeJava),
	"read_java":      typed(readJava),
	"convert_tz":     typed(convertZone),
	"date_field":     typed(dateField),
	"date_floor":     typed(dateFloor),
	"timestampadd":   typed(addUnits),
	"timestampdiff":  typed(unitsBetween),
	"split_index":    strict(toBytes(splitIndex)),
	"to_base64":      strict(toBytes(toBase64)),
	"from_base64":    strict(toBytes(fromBase64)),
	"regexp_extract": searchToBytes(regexpExtract),
}

var plainTimestamp = []byte("yyyy-MM-dd HH:mm:ss")

// writeJava writes a timestamp, or a number of seconds since 1970.
func writeJava(c *scalar.Call) kernel {
	templates, unit := memoOf(calendar.NewJavaTemplate), int64(1)
	if c.Args[0].Type().IsInteger() {
		unit = types.MicrosPerSecond
	}
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		t, err := templates.get(bytesOr(args, 1, i, plainTimestamp))
		if err != nil {
			return dst, err
		}
		micros, err := checkTimestamp(multiplyInts(args[0].int(i), unit))
		return t.Append(dst, micros), err
	})
}

// readJava reads a timestamp, a date, or seconds since 1970. Only the last heeds an offset.
func readJava(c *scalar.Call) kernel {
	templates := memoOf(calendar.NewJavaTemplate)
	return toSlot(func(args []operand, i int) (int64, error) {
		t, err := templates.get(bytesOr(args, 1, i, plainTimestamp))
		if err != nil {
			return 0, err
		}
		switch local, ahead, ok := t.Read(args[0].bytes(i)); {
		case !ok:
			return 0, errNull
		case c.T.Kind == types.Int8:
			return calendar.Floor(local-ahead, types.MicrosPerSecond) / types.MicrosPerSecond, nil
		case c.T.Kind == types.Date:
			date, _ := types.SplitTimestamp(local)
			return date, nil
		default:
			return calendar.Floor(local, 1000), nil
		}
	})
}

func convertZone(*scalar.Call) kernel {
	sources, targets := memoOf(calendar.FindISOZone), memoOf(calendar.FindISOZone)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		from, err := sources.get(args[1].bytes(i))
		if err != nil {
			return dst, err
		}
		to, err := targets.get(args[2].bytes(i))
		if err != nil {
			return dst, err
		}
		local, err := types.ParseTimestamp(args[0].bytes(i), false)
		if err != nil {
			return dst, errNull
		}
		local, err = checkTimestamp(to.Local(from.Instant(local)), true)
		return types.AppendTimestamp(dst, calendar.Floor(local, types.MicrosPerSecond)), err
	})
}

// dateField is YEAR(t) and its like, which count the days of a week from 1.
func dateField(c *scalar.Call) kernel {
	u := scalar.FieldFunctions[c.Func.Name]
	unit, first := types.Pow10(u.Scale(types.Timestamp)), truth(u == calendar.DayOfWeek)
	return unary(func(micros int64) (int64, error) { return u.OfTimestamp(micros)/unit + first, nil })
}

// unitOf returns the unit of a call, which the binder has checked.
func unitOf(c *scalar.Call) calendar.Unit {
	u, _ := scalar.LengthUnit(c)
	return u
}

// microsIn returns how many microseconds 1 is in a date or a timestamp.
func microsIn(t types.Type) int64 {
	if t.Kind == types.Date {
		return types.MicrosPerDay
	}
	return 1
}

// dateFloor is FLOOR(t TO unit) and CEIL(t TO unit), whose weeks start on Sunday.
func dateFloor(c *scalar.Call) kernel {
	u, up, scale := unitOf(c), c.Func.Name != "floor", microsIn(c.T)
	lead := truth(u == calendar.Week) * types.MicrosPerDay
	return unary(func(x int64) (int64, error) {
		start, err := checkTimestamp(u.Truncate(x*scale+lead)-lead, true)
		if up && err == nil && start < x*scale {
			start, err = shiftTimestamp(start, u.Length(), 1)
		}
		return start / scale, err
	})
}

func addUnits(c *scalar.Call) kernel {
	length, scale := unitOf(c).Length(), microsIn(c.T)
	return toSlot(func(args []operand, i int) (int64, error) {
		n := args[1].int(i)
		months, monthsFit := multiplyInts(n, int64(length.Months))
		micros, microsFit := multiplyInts(n, length.Micros)
		by, err := checkInterval(months, 0, micros, monthsFit && microsFit)
		if err != nil {
			return 0, errTimestampRange
		}
		moved, err := shiftTimestamp(args[2].int(i)*scale, by.Interval(), 1)
		return moved / scale, err
	})
}

func unitsBetween(c *scalar.Call) kernel {
	length := unitOf(c).Length()
	return toSlot(func(args []operand, i int) (int64, error) {
		from, to := args[1].int(i), args[2].int(i)
		if length.Months == 0 {
			return int4Limits.check((to-from)/length.Micros, true)
		}
		earlier, later := min(from, to), max(from, to)
		months := calendar.Age(later, earlier).Months
		// The end of a short month is a whole month after any later day of a long one.
		if next, err := shiftTimestamp(earlier, types.IntervalValue{Months: months + 1}, 1); err == nil && next <= later {
			months++
		}
		return int64(months/length.Months) * (1 - 2*truth(to < from)), nil
	})
}

func splitIndex(dst []byte, args []operand, i int) ([]byte, error) {
	if part, ok := field(args[0].bytes(i), args[1].bytes(i), args[2].int(i)); ok && len(args[0].bytes(i)) > 0 {
		return append(dst, part...), nil
	}
	return dst, errNull
}

func toBase64(dst []byte, args []operand, i int) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(dst, args[0].bytes(i)), nil
}

func fromBase64(dst []byte, args []operand, i int) ([]byte, error) {
	start := len(dst)
	dst, err := decodeBase64(dst, args[0].bytes(i))
	if err != nil {
		return dst, err
	}
	return dst, types.CheckText(dst[start:])
}

func regexpExtract(dst []byte, s search) ([]byte, error) {
	return appendGroup(dst, s.text, s.Find(s.text, 0), int(intOr(s.args, 2, s.i, 0)))
}
