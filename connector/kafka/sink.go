package kafka

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

type sink struct {
	*table
	topic   string
	encoder *encoder
}

func newSink(t *table) (connector.Sink, error) {
	if len(t.topics) != 1 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "table %q cannot be written, since it does not name exactly one topic", t.Name).
			Hint("Give option 'topic' a single name.")
	}
	e, err := t.newEncoder()
	if err != nil {
		return nil, err
	}
	return &sink{table: t, topic: t.topics[0], encoder: e}, nil
}

func (s *sink) AcceptsChanges() bool { return s.upsert || s.value.format.Changes }

func (s *sink) guarantee(spec connector.WriteSpec) string {
	if spec.AtLeastOnce {
		return cmp.Or(optGuarantee.Get(s.Options), atLeastOnce)
	}
	return cmp.Or(optGuarantee.Get(s.Options), exactlyOnce)
}

func (s *sink) Prepare(ctx context.Context, spec connector.WriteSpec) error {
	c, err := newCluster(&s.properties)
	if err != nil {
		return err
	}
	defer c.close()
	if err := s.ensureOutput(ctx, c); err != nil || spec.Job == "" || s.guarantee(spec) != exactlyOnce {
		return err
	}
	return newProgress(spec).ensure(ctx, c)
}

// ensureOutput creates the topic if it is missing. That of an upsert table is
// compacted, since it is a table and must not lose rows by age.
func (s *sink) ensureOutput(ctx context.Context, c *cluster) error {
	var configs map[string]string
	if s.upsert {
		configs = map[string]string{"cleanup.policy": "compact"}
	}
	return c.ensureTopic(ctx, s.topic, brokerDefault, configs)
}

func (s *sink) Open(spec connector.WriteSpec) (connector.Writer, error) {
	if guarantee := s.guarantee(spec); guarantee != exactlyOnce {
		return &directWriter{encoder: s.encoder, sink: s, guarantee: guarantee}, nil
	}
	w := &transactionalWriter{encoder: s.encoder, sink: s, id: optIDPrefix.Get(s.Options)}
	if spec.Job == "" {
		w.id += "-" + rand.Text()
	} else {
		w.id += "-" + spec.Job + "-" + spec.Run
		w.progress = newProgress(spec)
	}
	return w, nil
}
