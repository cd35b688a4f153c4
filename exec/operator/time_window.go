package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NewTimeWindows returns the operator for a node.
func NewTimeWindows(*planner.TimeWindows, Env) (Operator, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "this query is not supported")
}
