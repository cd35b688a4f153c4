// Package datagen makes up rows.
package datagen

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Connector is the connector 'datagen'.
var Connector = connector.Connector{Name: "datagen", Check: func(connector.Table, connector.Env) ([]string, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the connector datagen is not supported")
}}
