package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NewJoin returns the operator for a node.
func NewJoin(*planner.Join, Env) (Operator, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "this query is not supported")
}
