package format

import "github.com/asofdb/asof/sql/sqlerr"

// Set is the formats that a connector can use.
type Set []Format

// Find returns the format with the given name. Its error offers the nearest one.
func (s Set) Find(name string) (Format, error) {
	names := make([]string, len(s))
	for i, f := range s {
		if f.Name == name {
			return f, nil
		}
		names[i] = f.Name
	}
	return Format{}, sqlerr.New(sqlerr.InvalidParameterValue, "unknown format '%s'", name).Suggest(name, names)
}
