// Package config holds the one typed table of settings. Parsing, validation,
// SHOW and the reference page all read it.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Scope says where a value comes from.
type Scope uint8

// The scopes.
const (
	// AtStartup is the configuration file or a --set flag.
	AtStartup Scope = iota
	// InSession is a SET statement.
	InSession
)

// reach says what a setting applies to, and so who may change it.
type reach uint8

const (
	job     reach = iota // the jobs and queries that a connection starts next
	newJob               // the jobs that it creates next, once, as each is created
	process              // the whole process: set at startup only
	client               // one connection, and none of its jobs
	fixed                // never set
)

// setting is a row of the table.
type setting struct {
	name string
	// older holds the names that Flink once had for the setting, and flink one that it has today.
	older       []string
	flink       string
	reach       reach
	description string
	// defaultText describes a default that depends on the machine.
	defaultText string

	// The rest is filled in by define.
	typeName, allowed string
	defaultValue      any
	parse             func(string) (any, error)
	format            func(any) string
}

// aliases lists the other names that are accepted.
func (row *setting) aliases() []string {
	if row.flink == "" {
		return row.older
	}
	return append(slices.Clone(row.older), row.flink)
}

// table holds every setting, in order of name.
var table []*setting

// Key is a setting whose values have the type T.
type Key[T any] struct{ setting *setting }

func define[T any](k kind[T], defaultValue T, s setting) Key[T] {
	s.typeName, s.allowed, s.defaultValue = k.name, k.allowed, defaultValue
	s.parse = func(text string) (any, error) { return k.parse(text) }
	s.format = func(v any) string { return k.format(v.(T)) }
	table = append(table, &s)
	slices.SortFunc(table, func(a, b *setting) int { return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	return Key[T]{&s}
}

// Get returns the key's value in s. A list is shared, and must not be changed.
func (k Key[T]) Get(s *Settings) T { return s.value(k.setting).(T) }

// IsSet reports whether the key was given a value in s, even its default.
func (k Key[T]) IsSet(s *Settings) bool { return s.values[k.setting] != nil }

// Name returns the key as users write it.
func (k Key[T]) Name() string { return k.setting.name }

// Settings holds a value for every key. It is safe for concurrent reads; a
// connection or a job that changes it works on its own Clone.
type Settings struct{ values map[*setting]any }

// Defaults returns settings in which nothing has been set.
func Defaults() *Settings { return &Settings{values: map[*setting]any{}} }

// Clone returns an independent copy.
func (s *Settings) Clone() *Settings { return &Settings{values: maps.Clone(s.values)} }

func (s *Settings) value(row *setting) any {
	if v, ok := s.values[row]; ok {
		return v
	}
	return row.defaultValue
}

// Set gives a key a value. The notice, if not empty, is for the user: the key
// has another name, or does nothing. After an error s is unchanged.
func (s *Settings) Set(key, value string, scope Scope) (notice string, err error) {
	row := find(key)
	if row == nil {
		return setInert(key, value)
	}
	if err := row.changeable(scope); err != nil {
		return "", err
	}
	v, err := row.parse(value)
	if err != nil {
		return "", invalid(row.name, err)
	}
	s.values[row] = v
	if strings.EqualFold(key, row.flink) {
		notice = fmt.Sprintf("%q is Flink's name for %q", key, row.name)
	} else if !strings.EqualFold(key, row.name) {
		notice = fmt.Sprintf("%q is an older name for %q", key, row.name)
	}
	return notice, nil
}

func setInert(key, value string) (notice string, err error) {
	inert := findInert(key)
	if inert == nil {
		return "", unknown(key)
	}
	if inert.check != nil {
		if _, err := inert.check(value); err != nil {
			return "", invalid(key, err)
		}
	}
	return fmt.Sprintf("setting %q has no effect: %s", key, inert.why), nil
}

// Reset gives a key, in a session, the value that it has in to.
func (s *Settings) Reset(key string, to *Settings) error {
	row := find(key)
	if row == nil {
		if findInert(key) != nil {
			return nil
		}
		return unknown(key)
	}
	if err := row.changeable(InSession); err != nil {
		return err
	}
	s.values[row] = to.value(row)
	return nil
}

// Show returns a key's value, in a form that Set reads. A secret is masked.
func (s *Settings) Show(key string) (string, error) {
	if row := find(key); row != nil {
		return row.format(s.value(row)), nil
	}
	if inert := findInert(key); inert != nil {
		return "", sqlerr.New(sqlerr.UndefinedObject, "setting %q has no value: %s", key, inert.why)
	}
	return "", unknown(key)
}

// Entry describes a setting and its present value.
type Entry struct {
	Name, Value, Type, Default, Description string
}

// All lists the settings in order of name. Secrets are masked.
func (s *Settings) All() []Entry {
	entries := make([]Entry, len(table))
	for i, row := range table {
		entries[i] = Entry{row.name, row.format(s.value(row)), row.typeName, row.format(row.defaultValue), row.description}
	}
	return entries
}

// Changed returns the settings of jobs whose values differ from those in from.
// Set takes each of them InSession. Left out are the parameters of Postgres
// clients, and the settings that apply only as a job is created.
func (s *Settings) Changed(from *Settings) map[string]string {
	changed := map[string]string{}
	for _, row := range table {
		if v := s.value(row); row.reach == job && v != from.value(row) {
			changed[row.name] = row.format(v)
		}
	}
	return changed
}

func find(key string) *setting {
	for _, row := range table {
		if strings.EqualFold(key, row.name) || slices.Contains(row.aliases(), strings.ToLower(key)) {
			return row
		}
	}
	return nil
}

func (row *setting) changeable(scope Scope) error {
	switch {
	case row.reach == fixed:
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "setting %q cannot be changed", row.name)
	case row.reach == process && scope == InSession:
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "setting %q cannot be changed without restarting the server", row.name).
			Hint("Start asof with --set %s=VALUE, or put the setting in the file given to --config.", row.name)
	}
	return nil
}

func invalid(key string, cause error) error {
	return sqlerr.From(fmt.Errorf("invalid value for setting %q: %w", key, cause))
}

func unknown(key string) error {
	var names []string
	for _, row := range table {
		names = append(append(names, row.name), row.aliases()...)
	}
	for _, inert := range inertKeys {
		if !strings.HasSuffix(inert.pattern, ".*") {
			names = append(names, inert.pattern)
		}
	}
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", key).
		Hint("SHOW ALL lists the settings.").Suggest(key, names)
}
