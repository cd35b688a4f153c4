package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NewExpand returns the operator for a node.
func NewExpand(*planner.Expand, Env) (Operator, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "this query is not supported")
}
