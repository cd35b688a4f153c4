package slt

import (
	"context"
	"fmt"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func (r *runner) registryURL() string {
	if r.registry == nil {
		r.registry = srfake.New()
	}
	return r.registry.URL()
}

// registerSchema makes the body the next version of a subject.
func (r *runner) registerSchema(rec *record) error {
	text, err := r.substitute(rec.body)
	if err != nil {
		return err
	}
	r.registryURL()
	id, _, err := r.registry.RegisterSchema(rec.target, sr.Schema{Schema: text})
	if err == nil && rec.schemaID != 0 && id != rec.schemaID {
		return fmt.Errorf("the schema has id %d", id)
	}
	return err
}

// schema asks over HTTP, so it also finds what the server has registered.
func (r *runner) schema(id int) (*avro.Schema, error) {
	client, err := sr.NewClient(sr.URLs(r.registryURL()))
	if err != nil {
		return nil, err
	}
	found, err := client.SchemaByID(context.Background(), id)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", id, err)
	}
	return avro.Parse(found.Schema)
}

// encodeAvro turns a datum from JSON into Confluent's framing.
func (r *runner) encodeAvro(id int, text []byte) ([]byte, error) {
	schema, err := r.schema(id)
	if err != nil {
		return nil, err
	}
	var datum any
	if err := schema.DecodeJSON(text, &datum, avro.TaggedUnions()); err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	header, err := new(sr.ConfluentHeader).AppendEncode(nil, id, nil)
	if err != nil {
		return nil, err
	}
	return schema.AppendEncode(header, datum)
}

// decodeAvro undoes encodeAvro.
func (r *runner) decodeAvro(data []byte) (string, error) {
	id, data, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return "", err
	}
	schema, err := r.schema(id)
	if err != nil {
		return "", err
	}
	var datum any
	if rest, err := schema.Decode(data, &datum, avro.TaggedUnions()); err != nil {
		return "", err
	} else if len(rest) > 0 {
		return "", fmt.Errorf("%d bytes follow the datum", len(rest))
	}
	text, err := schema.EncodeJSON(datum)
	return string(text), err
}
