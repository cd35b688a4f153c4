package enrich

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"math/big"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/interop/peers"
)

// avroOrders is the topic that holds the orders as Avro.
const avroOrders = "orders-avro"

// orderSchema makes every field optional, as Flink and Kafka Connect do.
const orderSchema = `{"type":"record","name":"Order","fields":[
	{"name":"order_id","type":["null","long"]},
	{"name":"customer_id","type":["null","long"]},
	{"name":"sku","type":["null","string"]},
	{"name":"channel","type":["null","string"]},
	{"name":"quantity","type":["null","int"]},
	{"name":"amount","type":["null",{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}]},
	{"name":"order_time","type":["null",{"type":"long","logicalType":"timestamp-millis"}]}]}`

type order struct {
	OrderID    int64       `json:"order_id" avro:"order_id"`
	CustomerID int64       `json:"customer_id" avro:"customer_id"`
	SKU        string      `json:"sku" avro:"sku"`
	Channel    string      `json:"channel" avro:"channel"`
	Quantity   int32       `json:"quantity" avro:"quantity"`
	Digits     json.Number `json:"amount" avro:"-"`
	Amount     *big.Rat    `json:"-" avro:"amount"`
	Time       time.Time   `json:"order_time" avro:"order_time"`
}

// LoadAvro writes the orders to a new topic as Avro, with their schema in registry.
func (d Data) LoadAvro(ctx context.Context, kafka *peers.Kafka, registry *srfake.Registry) error {
	schema, err := avro.Parse(orderSchema)
	if err != nil {
		return err
	}
	id, _, err := registry.RegisterSchema(avroOrders+"-value", sr.Schema{Schema: orderSchema})
	if err != nil {
		return err
	}
	return d.loadOrders(ctx, kafka, avroOrders, func(line []byte) ([]byte, error) {
		var o order
		if err := json.Unmarshal(line, &o); err != nil {
			return nil, err
		}
		o.Amount, _ = new(big.Rat).SetString(string(o.Digits))
		return schema.AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), &o)
	})
}

// RunKafkaAvro is RunKafka with the orders that LoadAvro wrote.
func (d Data) RunKafkaAvro(ctx context.Context, engine Engine, dir string, kafka *peers.Kafka, registry *srfake.Registry) (Usage, error) {
	return d.runKafka(ctx, engine, dir, kafka, avroOrders, options("format", "avro-confluent", "avro-confluent.url", registry.URL()))
}
