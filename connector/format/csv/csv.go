// Package csv reads and writes delimited text.
package csv

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Format is the format 'csv'.
var Format = format.Format{Name: "csv", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format csv is not supported")
}}
