package exec

import (
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// checkNewState refuses an operator that starts afresh on changes that do not. It
// would be given the retractions of rows that it never had.
func checkNewState(n planner.Node, missing []string) error {
	for _, input := range n.Inputs() {
		if err := checkNewState(input, missing); err != nil {
			return err
		}
		if !slices.Contains(missing, stateOf(n)) || input.Props().Stream != types.Retracting {
			continue
		}
		for _, scan := range (&planner.Plan{Root: input}).Scans() {
			if !slices.Contains(missing, scan.ID) && keepsRows(input, missing) {
				return mismatch("%q would start empty, and then be given changes to rows of %q that it has not seen", stateOf(n), scan.Table.Name).
					Hint("To read that table again from its start, give it another alias and SET '%s' = 'true'.", config.IgnoreUnclaimedState.Name())
			}
		}
	}
	return nil
}

// keepsRows reports whether a node may take back a row from before the job took over.
func keepsRows(n planner.Node, missing []string) bool {
	if n.Props().Stream == types.AppendOnly || slices.Contains(missing, stateOf(n)) {
		return false
	}
	return stateOf(n) != "" || slices.ContainsFunc(n.Inputs(), func(input planner.Node) bool { return keepsRows(input, missing) })
}

// stateOf returns the id of a node's state, or nothing.
func stateOf(n planner.Node) string {
	switch n := n.(type) {
	case *planner.Scan:
		return n.ID
	case *planner.Normalize:
		return n.ID
	case *planner.TemporalJoin:
		return n.ID
	case *planner.Aggregate:
		return n.ID
	case *planner.Sessions:
		return n.ID
	case *planner.Join:
		return n.ID
	case *planner.Rank:
		return n.ID
	}
	return ""
}
