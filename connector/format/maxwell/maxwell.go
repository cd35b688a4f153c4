// Package maxwell reads the change data that Maxwell writes.
package maxwell

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// JSON is the format 'maxwell-json'.
var JSON = format.Format{Name: "maxwell-json", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format maxwell-json is not supported")
}}
