package sql

import (
	"fmt"
	"strings"

	"github.com/asofdb/asof/sql/ast"
)

func showNames(keyword string, names []ast.Ident) string {
	return pick(names != nil, keyword+" ("+strings.ReplaceAll(dotted(names...), ".", ", ")+")", "")
}

func showAlias(alias ast.Ident, columns ...ast.Ident) string {
	return pick(alias.Name != "", " AS "+alias.Name, "") + showNames("", columns)
}

func showList(keyword string, list []ast.Expr) string {
	return pick(len(list) > 0, keyword+printer{}.list(list, 0, ", "), "")
}

func showOrder(items []ast.OrderItem) (text string) {
	for i, by := range items {
		text += pick(i == 0, " ORDER BY ", ", ") + show(by.Expr) + pick(by.Desc, " DESC", "") + pick(by.NullsFirst, " NULLS FIRST", "")
	}
	return text
}

func showOver(over *ast.Over) string {
	if over == nil {
		return ""
	}
	text := showList("PARTITION BY ", over.PartitionBy) + showOrder(over.OrderBy)
	if f := over.Frame; f != nil {
		bound := func(keyword string, b ast.Bound) string {
			return pick(b.Offset != nil, clause(keyword, b.Offset), " "+keyword) +
				[]string{" UNBOUNDED PRECEDING", " PRECEDING", " CURRENT ROW", " FOLLOWING", " UNBOUNDED FOLLOWING"}[b.Kind]
		}
		text += []string{" RANGE", " ROWS", " GROUPS"}[f.Unit] + bound("BETWEEN", f.Start) + bound("AND", f.End)
	}
	return " OVER (" + strings.TrimSpace(text) + ")"
}

func showQuery(s *ast.Select) (text string) {
	for i, t := range s.With {
		text += pick(i == 0, "WITH ", "") + t.Name.Name + showNames("", t.Columns) + " AS (" + showQuery(t.Query) + pick(i == len(s.With)-1, ") ", "), ")
	}
	for i, row := range s.Values {
		text += showList(pick(i == 0, "VALUES (", ", ("), row) + ")"
	}
	if set := s.Set; set != nil {
		text += "(" + showQuery(set.Left) + ") " + set.Op.String() + pick(set.All, " ALL (", " (") + showQuery(set.Right) + ")"
	}
	head := "SELECT " + pick(s.Distinct, "DISTINCT ", "") + pick(s.DistinctOn != nil, showList("ON (", s.DistinctOn)+") ", "")
	for i, item := range s.Items {
		text += pick(i == 0, head, ", ") + show(item.Expr) + showAlias(item.Alias)
	}
	if s.From != nil {
		text += " FROM " + showTable(s.From)
	}
	text += clause("WHERE", s.Where) + showList(" GROUP BY ", s.GroupBy) + clause("HAVING", s.Having)
	return text + showOrder(s.OrderBy) + clause("LIMIT", s.Limit) + clause("OFFSET", s.Offset)
}

func showTable(table ast.TableExpr) string {
	switch t := table.(type) {
	case *ast.TableRef:
		return t.Name.String() + clause("FOR SYSTEM_TIME AS OF", t.AsOf) + showAlias(t.Alias, t.Columns...)
	case *ast.Subquery:
		return pick(t.Lateral, "LATERAL (", "(") + showQuery(t.Query) + ")" + showAlias(t.Alias, t.Columns...)
	case *ast.TableFunction:
		return show(t.Call) + pick(t.Ordinality, " WITH ORDINALITY", "") + showAlias(t.Alias, t.Columns...)
	case *ast.TimeWindows:
		return t.Function + "(" + showTable(t.Input) + showNames(" PARTITION BY", t.PartitionBy) + ", " + t.Time.Name +
			showList(", ", t.Args) + ")" + showAlias(t.Alias, t.Columns...)
	case *ast.Join:
		return "(" + showTable(t.Left) + pick(t.Natural, " NATURAL ", " ") + t.Kind.String() + " " + showTable(t.Right) +
			clause("ON", t.On) + showNames(" USING", t.Using) + ")"
	}
	panic(fmt.Sprintf("unknown table %T", table))
}
