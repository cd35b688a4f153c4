package scalar

import (
	"strings"

	"github.com/asofdb/asof/sql/calendar"
	"github.com/asofdb/asof/sql/picture"
	"github.com/asofdb/asof/sql/types"
)

const templateNotes = "A template for dates has Postgres's keywords, such as `YYYY-MM-DD HH24:MI:SS.US`, `Mon`, `Day`, `IYYY-IW` and `TZH:TZM`, and the\n" +
	"modifiers `FM`, `FX`, `TM` and `TH`. `CC`, `Y,YYY`, `RM`, `W`, `WW`, `TZ` and `OF` can be written but not read (0A000), and a text that\n" +
	"is read must have a year. A template for numbers has `9`, `0`, `.`, `,`, `D`, `G`, `L`, `S`, `MI`, `SG`, `PR` and `FM`.\n\n" +
	"A constant template that has `MMM`, or both `MM` and `mm`, makes `to_timestamp` and `to_date` Flink's functions of those names."

func templateEntries() []entry {
	return []entry{
		describe("to_char(t, template)", "A timestamp or an interval as text", each([]types.Kind{timestamp, timestamptz, interval}, func(k types.Kind) []*Function {
			return []*Function{row("to_char", "write_datetime", text, k, text)}
		})...),
		describe("to_char(x, template)", "A number as text", each([]types.Kind{int4, int8, numeric, float4, float8}, func(k types.Kind) []*Function {
			return []*Function{row("to_char", "write_number", text, k, text).refinedBy(knownPicture)}
		})...),
		describe("to_timestamp(s, template), to_date(s, template)", "The instant or the date that `s` shows",
			row("to_timestamp", "read_datetime", timestamptz, text, text).refinedBy(readableTemplate),
			row("to_date", "read_datetime", date, text, text).refinedBy(readableTemplate)),
	}
}

// knownPicture checks a constant template, and makes an exact number a Numeric.
func knownPicture(c *Call) (bool, error) {
	if c.Args[0].Type().Layout() != types.FloatLayout {
		c.Args[0] = widen(c.Args[0], types.Of(numeric))
	}
	template, _ := constantText(c, 1)
	_, err := picture.New(template)
	return true, ifUnsupported(err)
}

// readableTemplate turns to Flink's function for a template that makes no sense
// to Postgres's, which would take the minutes for a second month.
func readableTemplate(c *Call) (bool, error) {
	template, _ := constantText(c, 1)
	if !strings.Contains(template, "MMM") && (!strings.Contains(template, "MM") || !strings.Contains(template, "mm")) {
		return true, calendar.NewTemplate(template).CheckReadable()
	}
	if c.T.Kind == timestamptz {
		c.T = types.Type{Kind: timestamp, Scale: 3}
	}
	c.Func = row(c.Func.Name, "read_java", c.T.Kind, text, text).extra().total()
	return javaTemplate(c)
}
