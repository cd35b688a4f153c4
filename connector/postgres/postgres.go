// Package postgres reads and writes Postgres tables.
package postgres

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// CDC is the connector 'postgres-cdc'.
var CDC = connector.Connector{Name: "postgres-cdc", Check: func(connector.Table, connector.Env) ([]string, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the connector postgres-cdc is not supported")
}}

// JDBC is the connector 'jdbc'.
var JDBC = connector.Connector{Name: "jdbc", Check: func(connector.Table, connector.Env) ([]string, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the connector jdbc is not supported")
}}
