// Package raw takes a whole record as one column.
package raw

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Format is the format 'raw'.
var Format = format.Format{Name: "raw", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format raw is not supported")
}}
