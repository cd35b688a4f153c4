package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
)

// directWriter sends rows as they come, with no outbox and no transaction. After
// one record is lost every call fails, so no later checkpoint can cover it.
type directWriter struct {
	*encoder
	sink      *sink
	guarantee string
	// producer is nil before the first row.
	producer *producer
}

func (w *directWriter) options() []kgo.Opt {
	switch {
	case w.sink.acks == "1" && w.sink.has(optGuarantee):
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())}
	case w.sink.acks == "0" && w.guarantee == noGuarantee:
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())}
	}
	return nil
}

func (w *directWriter) Write(ctx context.Context, b *vector.Batch) (_ int, err error) {
	block := encodedBlock(b)
	if len(block) == 0 {
		return 0, nil
	}
	if w.producer == nil {
		if w.producer, err = w.sink.connect(ctx, w.options()...); err != nil {
			return 0, err
		}
	}
	return 0, w.producer.send(ctx, block)
}

func (w *directWriter) Cut() func(context.Context) ([]byte, error) {
	p := w.producer
	if p == nil {
		return func(context.Context) ([]byte, error) { return nil, nil }
	}
	var mark int64
	if w.guarantee == atLeastOnce {
		mark = p.sent()
	}
	return func(ctx context.Context) ([]byte, error) { return nil, p.wait(ctx, mark) }
}

func (w *directWriter) Recover(ctx context.Context, r connector.Recovery) (uint64, error) {
	return r.Confirmed, checkClaim(ctx, r)
}

// Publish writes an output that was cut while the sink was exactly-once.
func (w *directWriter) Publish(ctx context.Context, out connector.Output) error {
	blocks, err := splitOutput(out.Data)
	if err != nil || len(blocks) == 0 {
		return err
	}
	p, err := w.sink.connect(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	for _, block := range blocks {
		if err := p.send(ctx, block); err != nil {
			return err
		}
	}
	return p.wait(ctx, p.sent())
}

func (w *directWriter) Close() {
	if w.producer == nil {
		return
	}
	if w.guarantee == noGuarantee {
		if err := w.producer.wait(context.Background(), w.producer.sent()); err != nil {
			w.sink.log.Warn("some rows were not written", "topic", w.sink.topic, "error", err)
		}
	}
	w.producer.close()
}
