package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NewOver returns the operator for a node.
func NewOver(*planner.Over, Env) (Operator, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "this query is not supported")
}
