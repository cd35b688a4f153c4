// Package blackhole is the connector 'blackhole', which discards what it is given.
package blackhole

import (
	"context"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Connector is the connector 'blackhole'.
var Connector = connector.Connector{
	Name: "blackhole",
	Check: func(t connector.Table, _ connector.Env) ([]string, error) {
		if err := RefuseMetadata("blackhole", t); err != nil {
			return nil, err
		}
		return t.Options.Check(nil)
	},
	Sink: func(connector.Table, connector.Env) (connector.Sink, error) { return Sink{}, nil },
}

// RefuseMetadata is the check of a connector that has no metadata.
func RefuseMetadata(name string, t connector.Table) error {
	for _, c := range t.Columns {
		if c.Metadata != "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, "column %q is metadata, and connector '%s' has none", c.Name, name)
		}
	}
	return nil
}

// Sink is a connector.Sink and its own connector.Writer. It takes any change,
// keeps nothing, and so never has anything to publish. A sink that writes at
// once can embed it.
type Sink struct{}

func (Sink) AcceptsChanges() bool                               { return true }
func (Sink) Prepare(context.Context, connector.WriteSpec) error { return nil }
func (Sink) Open(connector.WriteSpec) (connector.Writer, error) { return Sink{}, nil }
func (Sink) Encode(b *vector.Batch)                             { b.Cols = b.Cols[:0] }
func (Sink) Write(context.Context, *vector.Batch) (int, error)  { return 0, nil }
func (Sink) Publish(context.Context, connector.Output) error    { return nil }
func (Sink) Close()                                             {}

func (Sink) Cut() func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) { return nil, nil }
}

func (Sink) Recover(ctx context.Context, r connector.Recovery) (uint64, error) {
	if r.CheckClaim == nil {
		return r.Confirmed, nil
	}
	return r.Confirmed, r.CheckClaim(ctx)
}
