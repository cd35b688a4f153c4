package connector

import (
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Option is a row in the table of options of a connector or a format.
type Option struct {
	Key string
	// Default is the value when none is given. It may be empty.
	Default string
	// Values lists the choices, if there is a fixed set. Case does not matter.
	Values []string
	// NoEffect, if set, says why the option is accepted and does nothing.
	NoEffect string
}

// Booleans is the Values of an option that is on or off.
var Booleans = []string{"true", "false"}

// Get returns the value of the option in opts, or its default. A choice comes
// back spelled as in Values.
func (o Option) Get(opts Options) string {
	value, ok := opts[o.Key]
	if !ok {
		return o.Default
	}
	if i := o.choice(value); i >= 0 {
		return o.Values[i]
	}
	return value
}

func (o Option) choice(value string) int {
	return slices.IndexFunc(o.Values, func(v string) bool { return strings.EqualFold(v, value) })
}

// Invalid returns the error for a value that the option cannot take.
func (o Option) Invalid(value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value '%s' for option '%s'", value, o.Key)
}

// Check refuses the keys of opts that are not in known, and values outside an
// option's choices. It returns a notice for each option that has no effect.
func (opts Options) Check(known []Option) (notices []string, err error) {
	for _, key := range slices.Sorted(maps.Keys(opts)) {
		i := slices.IndexFunc(known, func(o Option) bool { return o.Key == key })
		if i < 0 {
			keys := make([]string, len(known))
			for i, o := range known {
				keys[i] = o.Key
			}
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown option '%s'", key).Suggest(key, keys)
		}
		o := known[i]
		if len(o.Values) > 0 && o.choice(opts[key]) < 0 {
			return nil, o.Invalid(opts[key]).Hint("The choices are: %s.", strings.Join(o.Values, ", "))
		}
		if o.NoEffect != "" {
			notices = append(notices, "option '"+key+"' has no effect: "+o.NoEffect)
		}
	}
	return notices, nil
}

// Under returns the options whose keys start with prefix, without it.
func (opts Options) Under(prefix string) Options {
	under := Options{}
	for key, value := range opts {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			under[rest] = value
		}
	}
	return under
}

// Prefixed returns a copy of options with prefix before each key.
func Prefixed(prefix string, options []Option) []Option {
	options = slices.Clone(options)
	for i := range options {
		options[i].Key = prefix + options[i].Key
	}
	return options
}
