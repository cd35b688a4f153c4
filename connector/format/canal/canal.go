// Package canal reads the change data that Canal writes.
package canal

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// JSON is the format 'canal-json'.
var JSON = format.Format{Name: "canal-json", NewDecoder: func(format.Spec) (format.Decoder, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format canal-json is not supported")
}}
