// Package iceberg reads and writes Apache Iceberg tables.
//
// Schemas, transforms and manifests come from iceberg-go, and Parquet from
// Arrow. Catalogs, planning and commits are here: they need every file to go
// through the file root and be synced, and every snapshot to be accounted for.
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Connector is 'iceberg'.
var Connector = connector.Connector{
	Name: "iceberg",
	Check: func(def connector.Table, env connector.Env) ([]string, error) {
		_, notices, err := newTable(def, env)
		return notices, err
	},
	Source: func(def connector.Table, env connector.Env) (connector.Source, error) {
		t, _, err := newTable(def, env)
		return source{t}, err
	},
	Sink: func(def connector.Table, env connector.Env) (connector.Sink, error) {
		t, _, err := newTable(def, env)
		return sink{t}, err
	},
}

// Identifier returns the name in its catalog of the table that a definition stands for.
func Identifier(name string, o connector.Options) string {
	return catalogDatabase.Get(o) + "." + cmp.Or(catalogTable.Get(o), name)
}

// patience bounds a question to the catalog that a statement waits for.
const patience = 15 * time.Second

// table is a checked definition.
type table struct {
	connector.Table
	settings
	env connector.Env
	log *slog.Logger
}

func newTable(def connector.Table, env connector.Env) (*table, []string, error) {
	notices, err := def.Options.Check(options)
	if err != nil {
		return nil, nil, err
	}
	t := &table{Table: def, env: env, log: cmp.Or(env.Log, slog.Default())}
	if t.settings, err = parseSettings(def); err != nil {
		return nil, nil, err
	}
	for _, c := range def.Columns {
		if c.Metadata != "" {
			return nil, nil, sqlerr.New(sqlerr.InvalidParameterValue, "the iceberg connector has no metadata '%s'", c.Metadata)
		}
	}
	schema, err := t.newSchema()
	if err == nil {
		_, err = t.newSpec(schema)
	}
	return t, notices, err
}

func (t *table) keyed() bool { return len(t.Key) > 0 }

// String names the table as its catalog does.
func (t *table) String() string { return Identifier(t.Name, t.Options) }

// within runs a question to the catalog, for which silence is an outage.
func within(ctx context.Context, ask func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := ask(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "the Iceberg catalog or its storage did not answer within %s: %w", patience, err)
	}
	return err
}

// decoding runs a library's decoder over a file, and names the file if that fails or panics.
func decoding(location string, decode func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if _, ours := errors.AsType[*sqlerr.Error](err); err != nil && !ours {
			err = sqlerr.New(sqlerr.BadFileFormat, "could not decode %s: %w", location, err)
		}
	}()
	return decode()
}
