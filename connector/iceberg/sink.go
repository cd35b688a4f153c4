package iceberg

import (
	"context"
	"errors"

	"github.com/asofdb/asof/connector"
)

type sink struct{ *table }

func (s sink) AcceptsChanges() bool { return s.keyed() }

func (s sink) Prepare(ctx context.Context, _ connector.WriteSpec) error {
	c, err := s.connect()
	if err != nil {
		return err
	}
	defer c.catalog.close()
	m, err := c.load(ctx)
	if errors.Is(err, errNoTable) {
		if err := c.create(ctx); err != nil && !errors.Is(err, errConflict) {
			return err
		}
		m, err = c.load(ctx)
	}
	if err == nil {
		_, err = c.layout(m)
	}
	return err
}

func (c *connection) create(ctx context.Context) error {
	schema, err := c.newSchema()
	if err != nil {
		return err
	}
	spec, err := c.newSpec(schema)
	if err != nil {
		return err
	}
	return within(ctx, func(ctx context.Context) error { return c.catalog.create(ctx, schema, spec) })
}

func (s sink) Open(spec connector.WriteSpec) (connector.Writer, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	return &writer{connection: c, spec: spec}, nil
}
