package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
)

// dropIdentityProjections removes each Project that passes its input on as it
// is, under the same names.
func dropIdentityProjections(root Node) Node {
	return transform(root, func(n Node) Node {
		project, ok := n.(*Project)
		if !ok || !slices.Equal(project.names(), project.Input.Props().names()) {
			return n
		}
		for i, e := range project.Exprs {
			if c, ok := e.(*scalar.Column); !ok || c.Index != i {
				return n
			}
		}
		return project.Input
	})
}
