package expr

import (
	"maps"
	"slices"
)

// Kernels returns the names in the table of kernels.
func Kernels() []string { return slices.Collect(maps.Keys(builders)) }
