// Package postgres is the postgres-cdc and jdbc connectors.
//
// postgres-cdc copies a table in a snapshot and then follows it through logical
// replication; cdc_reader.go says why no crash loses a row or leaves a stale one.
// jdbc reads a table once, or writes one; writer.go says why that is exactly once.
// Values travel in Postgres's text form, which is also the engine's.
package postgres

import (
	"github.com/asofdb/asof/connector"
)

// CDC is the connector 'postgres-cdc'.
var CDC = connector.Connector{
	Name:  "postgres-cdc",
	Check: checking(newCDCTable),
	Source: func(def connector.Table, env connector.Env) (connector.Source, error) {
		t, err := newCDCTable(def, env)
		if err != nil {
			return nil, err
		}
		return &cdcSource{scanSource{table: t}}, nil
	},
}

// JDBC is the connector 'jdbc'.
var JDBC = connector.Connector{
	Name:  "jdbc",
	Check: checking(newJDBCTable),
	Source: func(def connector.Table, env connector.Env) (connector.Source, error) {
		t, err := newJDBCTable(def, env)
		if err != nil {
			return nil, err
		}
		return &scanSource{table: t}, nil
	},
	Sink: func(def connector.Table, env connector.Env) (connector.Sink, error) {
		t, err := newJDBCTable(def, env)
		if err != nil {
			return nil, err
		}
		return &sink{t}, nil
	},
}

func checking(define func(connector.Table, connector.Env) (*table, error)) func(connector.Table, connector.Env) ([]string, error) {
	return func(def connector.Table, env connector.Env) ([]string, error) {
		t, err := define(def, env)
		if err != nil {
			return nil, err
		}
		return t.notices, nil
	}
}
