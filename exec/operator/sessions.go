package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NewSessions returns the operator for a node.
func NewSessions(*planner.Sessions, Env) (Operator, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "this query is not supported")
}
