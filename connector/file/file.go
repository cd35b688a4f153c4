// Package file is the connector 'filesystem': local files of text, read once or followed.
package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/text/encoding"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Connector returns the connector, able to use the given formats.
func Connector(formats format.Set) connector.Connector {
	return connector.Connector{
		Name: "filesystem",
		Check: func(t connector.Table, env connector.Env) ([]string, error) {
			table, err := newTable(formats, t, env)
			if err != nil {
				return nil, err
			}
			return table.notices, table.binding.Check()
		},
		Source: func(t connector.Table, env connector.Env) (connector.Source, error) {
			table, err := newTable(formats, t, env)
			if err != nil {
				return nil, err
			}
			return &source{table}, nil
		},
		Sink: func(t connector.Table, env connector.Env) (connector.Sink, error) {
			table, err := newTable(formats, t, env)
			if err != nil {
				return nil, err
			}
			if strings.ContainsAny(table.path, "*?") {
				return nil, sqlerr.New(sqlerr.WrongObjectType, "cannot write to the pattern %q", table.path).
					Hint("A table that is written needs a directory.")
			}
			encoder, err := table.binding.NewEncoder()
			if err != nil {
				return nil, err
			}
			return &sink{table: table, encoder: encoder, disk: cmp.Or(env.FS, vfs.Default)}, nil
		},
	}
}

const (
	metaPath = iota
	metaName
	metaSize
	metaModified
)

var metadata = []format.MetadataKey{
	metaPath:     {Key: "file.path", Type: types.Of(types.Text)},
	metaName:     {Key: "file.name", Type: types.Of(types.Text)},
	metaSize:     {Key: "file.size", Type: types.Of(types.Int8)},
	metaModified: {Key: "file.modification-time", Type: types.Of(types.Timestamptz)},
}

// table is a checked definition.
type table struct {
	env     connector.Env
	path    string // as the user wrote it, less any scheme
	format  string
	changes bool // whether the format says what each row does
	binding *format.Binding
	framing *format.Framing
	charset encoding.Encoding // of files that do not show theirs, or nil for UTF-8
	filter  *regexp.Regexp    // nil if every file is read
	follow  *following        // nil if the files are taken to be complete
	notices []string
}

func newTable(formats format.Set, t connector.Table, env connector.Env) (*table, error) {
	name, named := t.Options[formatOption.Key]
	f, err := formats.Find(name)
	if err != nil && named {
		return nil, err
	}
	known := slices.Clone(options)
	for _, other := range formats {
		if other.Name == name || !named {
			known = append(known, connector.Prefixed(other.Name+".", other.Options)...)
		}
	}
	table := &table{env: env, format: name, changes: f.Changes}
	if table.notices, err = t.Options.Check(known); err != nil {
		return nil, err
	}
	for _, o := range []connector.Option{pathOption, formatOption} {
		if _, ok := t.Options[o.Key]; !ok {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "connector 'filesystem' needs the option '%s'", o.Key)
		}
	}
	if table.path, err = connector.LocalPath(pathOption.Get(t.Options)); err != nil {
		return nil, err
	}
	if table.binding, err = format.Bind(f, t, env, format.Host{Metadata: metadata, Options: t.Options.Under(name + ".")}); err != nil {
		return nil, err
	}
	if table.framing, err = framingOf(f, table.binding.Spec()); err != nil {
		return nil, fmt.Errorf("connector 'filesystem' cannot use format '%s': %w", name, err)
	}
	return table, table.readSourceOptions(t.Options)
}

func framingOf(f format.Format, spec format.Spec) (*format.Framing, error) {
	switch {
	case f.Framing != nil:
		return f.Framing(spec)
	case f.Changes:
		return jsonFraming(nil), nil
	}
	return jsonFraming(spec.Columns), nil
}

func (t *table) log() *slog.Logger { return cmp.Or(t.env.Log, slog.Default()) }

// failed gives an error of the operating system its SQLSTATE.
func failed(action, path string, err error) error {
	code := sqlerr.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = sqlerr.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		code = sqlerr.InsufficientPrivilege
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		code = sqlerr.DiskFull
	}
	if detail, ok := errors.AsType[*fs.PathError](err); ok {
		err = detail.Err
	}
	return sqlerr.New(code, "could not %s %q: %w", action, path, err)
}
