package querygen

import "strings"

// formTemplates has what is written with syntax of its own. A slot is a column
// of a domain, or with ? maybe a constant. T is one type throughout a query, and
// N is any type of number.
var formTemplates = []string{
	"«bool» «AND|OR» «bool?» «AND|OR» «|NOT »«bool»",
	"«bool» IS «|NOT »«TRUE|FALSE|UNKNOWN»",
	"«T» «IS NULL|IS NOT NULL|ISNULL|NOTNULL»",
	"«T» IS «|NOT »DISTINCT FROM «T?»",
	"«N» IS «|NOT »DISTINCT FROM «N?»",
	"«T» «|NOT »BETWEEN «T?» AND «T?»",
	"«N» «|NOT »BETWEEN «N?» AND «N?»",
	"«T» «|NOT »IN («T?», «T?»«|, NULL»)",
	"«int4» «|NOT »IN (1, 2, 3, -7«|, NULL|, 2.5|, 5000000000»)",
	"«text» «|NOT »IN ('a', 'abc', ''«|, NULL»)",
	"CASE WHEN «bool» THEN «T?» WHEN «bool» THEN «T?» «ELSE NULL |»END",
	"CASE WHEN «bool» THEN «N?» ELSE «N?» END",
	"CASE «small» WHEN «small?» THEN «T» WHEN 1 THEN «T?» ELSE «T» END",
	"CASE WHEN int4_a <> 0 THEN «int8» / int4_a ELSE «int4?» END",
	"«COALESCE|GREATEST|LEAST»(«T», «T?», «T»)",
	"«COALESCE|GREATEST|LEAST»(«N», «N?»)",
	"«COALESCE|GREATEST|LEAST»(«date», «timestamp», «timestamptz?»)",
	"«COALESCE|GREATEST|NULLIF»(«text», «int4»)",
	"NULLIF(«T», «T?»)",
	"NULLIF(«N», «N?»)",
	"ARRAY[«S», «S?», NULL]",
	"ARRAY[«N», «N?»]",
	"ROW(«T», «text», «N?»)",
	"(ROW(«T», «int4»)).«f1|f2»",
	"(«small», «T») «=|<>|<|<=|>|>=» («small?», «T»)",
	"(«small», «bool») IS «|NOT »NULL",
	"(«small», «bool») «|NOT »IN ((1, true), («small», «bool»))",
	"«ints_a|ints_e|texts_a|texts_e»[«small?»]",
	"«ints_a|ints_e|texts_a|texts_e»[«small?»:«small?»]",
	"ints_b[«:2|2:|:»]",
	"«jsonb»[«'a'|'b'|0|-1»]",
	"«int4?» «=|<>|<|>=» «ANY|ALL|SOME» («ints»)",
	"«text» «=|<|LIKE|NOT LIKE|ILIKE» «ANY|ALL» («texts_a|texts_b|ARRAY['a%', '%c']»)",
	"«text» «|NOT »«LIKE|ILIKE» «like?»«|| ESCAPE '#'| ESCAPE ''»",
	"«text» «|NOT »SIMILAR TO «similar?»«| ESCAPE '#'»",
	"EXTRACT(«YEAR|MONTH|DAY|HOUR|SECOND|EPOCH|DOW|WEEK|MILLISECONDS» FROM «date_a|time_e|timestamp_e|timestamptz_a|interval_a|interval_e»)",
	"POSITION(«text?» IN «text»)",
	"SUBSTRING(«text» «FROM 2|FOR 2|FROM 0 FOR 3|FROM 'b+'|FROM small_a FOR small_b»)",
	"TRIM(«BOTH|LEADING|TRAILING» «|'a' |text_b »FROM «text»)",
	"OVERLAY(«text» PLACING «text?» FROM «ordinal?»«| FOR 2»)",
	"«timestamp_a|timestamp_e|timestamptz_a|timestamptz_e» AT TIME ZONE «zone?»",
	"«timestamp» «+|-» INTERVAL «'1' DAY|'90' MINUTE|'1-2' YEAR TO MONTH|'1 02:03' DAY TO MINUTE|'1.5' SECOND»",
	"make_interval(«days|hours|years» => «small?», secs => «second?»)",
	"«int2» «+|-|*» «small» «+|-|*|%» - «int4_a|int8_a» «&|#|<|=» «small?»",
	"«narrow» «+|-|*|%» «narrow_a|narrow_e|wide_a|wide_e|int4_a|1.5»",
	"round(«narrow_a|narrow_e|wide_a|wide_e»«|, 1|, 0|, -1|, 4»)",
}

func (g *generator) forms() {
	g.start("forms")
	for _, template := range formTemplates {
		g.reseed(template)
		for range 12 {
			// S is like T, but never an array.
			chosen := map[string]string{"T": pick(g, typeDomains).name, "S": pick(g, typeDomains[:len(typeDomains)-2]).name}
			g.addExpr(g.fill(template, func(slot string) string {
				name, mayBeConstant := strings.CutSuffix(slot, "?")
				if chosen["N"] = pick(g, numberDomains); chosen[name] != "" {
					name = chosen[name]
				}
				if mayBeConstant {
					return g.operand(name)
				}
				return g.column(name)
			}))
		}
	}
}

// casts makes a cast from each type to each, whether or not Postgres has it.
func (g *generator) casts() {
	g.start("casts")
	targets := values("varchar(3);numeric(4,1);timestamp(0);timestamptz(2);time(1);bigint[]")
	for _, d := range typeDomains {
		targets = append(targets, d.sqlType)
	}
	for _, target := range targets {
		g.addExpr("spelled_a::" + target)
		g.addExpr("CAST(spelled_b AS " + target + ")")
		for _, d := range typeDomains {
			column := d.name + "_a"
			if d.edges != nil && g.IntN(3) > 0 {
				column = d.name + "_e"
			}
			g.addExpr(column + "::" + target)
		}
	}
	for _, d := range typeDomains {
		g.addExpr(g.column(d.name) + "::text::" + d.sqlType)
	}
}
