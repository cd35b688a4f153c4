package querygen

// ruleTemplates try the rules on names, types and what may stand where. Many of
// the queries that they give are errors. The slot t is a table with rows, c is
// any of its columns, and n is a number among them.
var ruleTemplates = []string{
	"SELECT * FROM «t» a «|LEFT |RIGHT |FULL »JOIN «t» b USING («c»«|, id|, k»)",
	"SELECT «k|a.k|b.k|id|a.*|k + 1» FROM «t» a «|LEFT |RIGHT |FULL »JOIN «t» b USING (k)",
	"SELECT * FROM (SELECT id, «n» AS v FROM «t») a NATURAL «|LEFT |RIGHT |FULL »JOIN (SELECT «n» AS v, «c» FROM «t») b",
	"SELECT * FROM (SELECT «c» AS v FROM «t») a JOIN (SELECT «c» AS v FROM «t») b USING («v|v|w»)",
	"SELECT k, count(*) FROM «t» a FULL JOIN «t» b USING (k) «|LEFT |FULL »JOIN «t» c USING (k) GROUP BY «k|1|a.k»",
	"SELECT «id|p.id|a.id|q.id|z.id|a.z» FROM p«| a», «p|q|q a»",
	"SELECT a.id FROM p a, q b JOIN r c ON «a|b|c|z».id = c.k«|, one z»",
	"SELECT * FROM r a«, | RIGHT JOIN one ON true, | CROSS JOIN »«|LATERAL »(SELECT a.«c») b",
	"SELECT * FROM r a «LEFT|RIGHT|FULL» JOIN LATERAL (SELECT a.k) b ON true",
	"SELECT a.id FROM r a JOIN r b ON «a.k|a.b|'t'|NULL|count(*) > 0|rank() OVER () = 1»",
	"SELECT * FROM «r|(SELECT 1, 2)|(VALUES (1, 2))|generate_series(1, 2)» AS a («u|u, v|u, u|u, v, w»)",
	"SELECT «c», count(*) FROM «t» GROUP BY «c»",
	"SELECT «c», «max(k)|count(*)» FROM «t»«| GROUP BY id| GROUP BY 1| GROUP BY 2| GROUP BY 3| GROUP BY 'a'| GROUP BY (k, s)»",
	"SELECT «k + 1|k + 2|1 + k|(k + 1) * 2|x» AS «v|x», count(*) FROM p GROUP BY «k + 1|v|x|k»",
	"SELECT k FROM p GROUP BY k HAVING «x > 0|k > 1|sum(x) > 0|sum(k)|v > 0|rank() OVER () = 1|EXISTS (SELECT 1 FROM q WHERE q.k = p.x)»",
	"SELECT «1|k|count(*)» FROM «p|nothing» HAVING «true|false|count(*) > 0|min(k) IS NULL»",
	"SELECT «sum|avg|max|bool_or|count|string_agg»(«c») FROM «t»",
	"SELECT «sum(count(*))|sum(*)|count()|abs(DISTINCT k)|abs(k ORDER BY k)|abs(k) FILTER (WHERE b)|count(k, x)|max(rank() OVER ())|now(*)» FROM p",
	"SELECT count(*) FILTER (WHERE «k|b|max(k) > 0|NULL|k IN (SELECT k FROM q)|rank() OVER () = 1») FROM p",
	"SELECT array_agg(«|DISTINCT »«k|s» ORDER BY «k, s|s, k|k DESC, s») FROM p",
	"SELECT «count|max|sum|array_agg»(«NULL|'1'|1|1.5») FROM «r|nothing»",
	"SELECT k FROM p «WHERE|GROUP BY|LIMIT» «count(*) > 0|rank() OVER () > 0|k|generate_series(1, 2) > 0»",
	"SELECT k, «rank()|sum(sum(x))|sum(x)|abs(k)|count(DISTINCT k)» «OVER (ORDER BY count(*))|OVER (ORDER BY x)|OVER ()|AS v» FROM p GROUP BY k",
	"SELECT id, count(*) OVER («ORDER BY k|ORDER BY k, x|ORDER BY s|» «RANGE|GROUPS» «1|-1|NULL|x|1.5» PRECEDING) FROM p",
	"SELECT id, sum(k) OVER «w|(w)|(w ORDER BY id)|(w PARTITION BY b)|v» FROM p WINDOW w AS («PARTITION BY s|ORDER BY x|ORDER BY id ROWS 1 PRECEDING»)",
	"SELECT «|DISTINCT »k AS «v|x|id», x FROM p ORDER BY «1|2|3|0|v|x|id|v + 1|k|-k|'a'|NULL|max(k)»",
	"SELECT DISTINCT ON («k|1|k, s|s, k|v») k AS v, s FROM p ORDER BY «k, s|s, k|v, s, id|1, 2»",
	"SELECT id FROM p ORDER BY id «LIMIT|OFFSET» «-1|NULL|0|2|'2'|100|k|true|2.5|1 + 1»",
	"SELECT «c» FROM «t» «UNION ALL|INTERSECT ALL» SELECT «c» FROM «t» WHERE false",
	"SELECT «n» FROM «t» UNION ALL SELECT «n» FROM «t»",
	"SELECT «NULL|'1'|1|1.5|'a'|1, 2» «UNION|UNION ALL|EXCEPT» SELECT «NULL|'1'|2|2::bigint|'b'»«| UNION SELECT 3»",
	"SELECT k AS v FROM p UNION SELECT x FROM q ORDER BY «v|k|x|1|2|v + 1|p.k»",
	"VALUES («1|NULL|'1'|1.5|true», 'a'), («2|NULL|'2'|2::bigint|'x'|2, 3», NULL)«| ORDER BY 2| ORDER BY column2 DESC| LIMIT 5»",
	"SELECT (SELECT «k|k, x|max(k)|1» FROM «p|one|nothing») FROM «one|r»",
	"SELECT CASE WHEN b THEN NULL ELSE «(SELECT k FROM one)|(SELECT 1)::text|EXISTS (TABLE q)|ARRAY(SELECT 1)|(SELECT ARRAY[k] AS v)[1]|k IN (SELECT 1)» END FROM r",
	"SELECT id, (SELECT q.x FROM q WHERE q.«id|k» = p.k) FROM p",
	"SELECT id, CASE WHEN id < 0 THEN (SELECT k FROM q) END, «|NOT »EXISTS (SELECT «1 / 0|*|max(k)» FROM q WHERE q.k = r.k) FROM r",
	"SELECT id, «c» «IN|NOT IN|< ALL» (SELECT «c» FROM «r|nothing») FROM q",
	"SELECT id, «k|(k, x)|(k, x, y)» «IN|NOT IN|= ANY|<> ALL|=» (SELECT «k|k, x» FROM one) FROM p",
	"SELECT id, ARRAY(SELECT «c» FROM q «|WHERE q.k = r.k »ORDER BY «1|1 DESC|id DESC»«| LIMIT 2») FROM r",
	"WITH «p|w»«| (u)| (u, v, z)» AS (SELECT k, x FROM «p|q|w») SELECT * FROM «p|w|public.p»",
	"WITH a AS (SELECT «k|z» FROM «r|b»), «a|b» AS (SELECT * FROM a) SELECT * FROM «a|b|one»",
	"SELECT generate_series(1, «k|2»), «id|generate_series(1, x)|unnest(ARRAY[s, 'z'])|generate_series(1, generate_series(1, 2))» FROM r",
	"SELECT «|DISTINCT »k, «generate_series(1, count(*))|sum(generate_series(1, 2))|coalesce(generate_series(1, 2))|generate_series(1, 2) * 2» FROM p GROUP BY k",
	"SELECT * FROM «unnest(ARRAY[1, 2], ARRAY['a'])|abs(-1)|generate_series(1, 2)|unnest(NULL::int[])»«| WITH ORDINALITY»«| AS u| u (v)»",
}

func (g *generator) rules() {
	g.start("rules")
	for _, template := range ruleTemplates {
		g.reseed(template)
		for range 16 {
			g.add(g.fill(template, func(slot string) string {
				switch slot {
				case "t":
					return g.pick("p", "q", "r")
				case "n":
					return g.pick("k", "x", "y", "d", "f")
				}
				return pick(g, smallColumns).name
			}), false)
		}
	}
}
