package slt

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// hexPrefix starts a key, a value or a header's value that is written in hexadecimal.
const hexPrefix = `\x`

// payload returns the bytes that text stands for. With a schema id, text is a
// datum in JSON.
func (r *runner) payload(text string, schemaID int) ([]byte, error) {
	if digits, ok := strings.CutPrefix(text, hexPrefix); ok {
		data, err := hex.AppendDecode([]byte{}, []byte(strings.ReplaceAll(digits, " ", "")))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		return data, nil
	}
	data := unshow(text)
	if schemaID == 0 || len(data) == 0 {
		return data, nil
	}
	return r.encodeAvro(schemaID, data)
}

// showPayload writes a key or a value as a consume asks.
func (r *runner) showPayload(rec *record, data []byte) (string, error) {
	switch {
	case len(data) == 0:
	case rec.hex:
		return hexPrefix + hex.EncodeToString(data), nil
	case rec.avro && data[0] == 0:
		return r.decodeAvro(data)
	}
	return show(data), nil
}

// headers returns the headers of a produce, each of which is written NAME:VALUE.
func (r *runner) headers(rec *record) ([]kgo.RecordHeader, error) {
	var headers []kgo.RecordHeader
	for _, header := range rec.headers {
		name, text, ok := strings.Cut(header, ":")
		if !ok {
			return nil, fmt.Errorf("want header=NAME:VALUE, but got %q", header)
		}
		value, err := r.payload(text, 0)
		if err != nil {
			return nil, err
		}
		headers = append(headers, kgo.RecordHeader{Key: name, Value: value})
	}
	return headers, nil
}

// showRecord returns the line of a consume for one record.
func (r *runner) showRecord(rec *record, record *kgo.Record) (string, error) {
	line, err := r.showPayload(rec, record.Value)
	if err != nil {
		return "", err
	}
	if rec.keyed {
		key, err := r.showPayload(rec, record.Key)
		if err != nil {
			return "", err
		}
		line = key + keyArrow + line
	}
	if rec.showHeaders {
		headers := make([]string, len(record.Headers))
		for i, h := range record.Headers {
			headers[i] = h.Key + ":" + show(h.Value)
		}
		line += " [" + strings.Join(headers, " ") + "]"
	}
	return line, nil
}
