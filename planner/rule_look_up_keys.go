package planner

import "github.com/asofdb/asof/planner/scalar"

// maxLookups bounds the combinations of the lists for a key of several columns.
const maxLookups = 1 << 16

// lookUpKeys tells a scan of a stored table or a view which keys the filter above it
// allows, if it pins every column of the key. The filter stays.
func lookUpKeys(root Node) {
	walk(root, func(n Node) {
		filter, ok := n.(*Filter)
		if !ok {
			return
		}
		if scan, ok := filter.Input.(*Scan); ok && (scan.Table.Kind == StoredTable || scan.Table.Kind == MaterializedView) {
			scan.Lookup = pinnedKey(scan, filter.Condition)
		}
	})
}

func pinnedKey(scan *Scan, condition scalar.Expr) (columns [][]scalar.Expr) {
	combinations := 1
	for _, k := range scan.Key {
		values := scalar.Pinned(condition, &scalar.Column{Index: k, T: scan.Columns[k].Type})
		if combinations *= len(values); values == nil || combinations > max(maxLookups, len(values)) {
			return nil
		}
		columns = append(columns, values)
	}
	return columns
}
