package peers

import (
	"bytes"
	"context"
	"encoding/json"
)

// AvroAction is something that Apache Avro for Java can be asked to do.
type AvroAction string

// The actions.
const (
	// AvroWrite turns Avro's JSON encoding into its binary one.
	AvroWrite AvroAction = "write"
	// AvroRead shows a binary datum as JSON, with its logical types converted.
	AvroRead AvroAction = "read"
	// AvroFromConnect turns what Kafka Connect's JsonConverter wrote, with its schema,
	// into what an Avro converter would have. It needs no Schema.
	AvroFromConnect AvroAction = "connect"
)

// AvroRequest is an action on one datum.
type AvroRequest struct {
	Action AvroAction `json:"action"`
	Schema string     `json:"schema"`
	Input  []byte     `json:"input"`
}

// AvroAnswer is what came of a request, and the schema that was used.
type AvroAnswer struct {
	Schema string
	Output []byte
}

// ConvertAvro answers the requests in order, in one run of Java.
func ConvertAvro(ctx context.Context, requests []AvroRequest) (answers []AvroAnswer, err error) {
	path, err := compiled(ctx, "avro.xml", "ConvertAvro.java")
	if err != nil {
		return nil, err
	}
	cmd, err := javaCommand(ctx, path, quickStart, "ConvertAvro")
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(requests)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = bytes.NewReader(text)
	if text, err = output(cmd); err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &answers)
	return answers, err
}
