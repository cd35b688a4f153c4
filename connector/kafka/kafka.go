// Package kafka is the kafka and upsert-kafka connectors.
//
// A source assigns itself every partition and joins no consumer group. A sink
// publishes each epoch of the job's outbox in one transaction; transaction.go
// says why that is exactly once. A job that several processes share does join
// one, and group_term.go says the same for that.
package kafka

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
)

// Connector returns 'kafka', whose records are what their format says they are.
func Connector(formats format.Set) connector.Connector {
	return newConnector("kafka", false, formats)
}

// UpsertConnector returns 'upsert-kafka', whose records replace the row with
// their key, or delete it if their value is null.
func UpsertConnector(formats format.Set) connector.Connector {
	return newConnector("upsert-kafka", true, formats)
}

func newConnector(name string, upsert bool, formats format.Set) connector.Connector {
	return connector.Connector{
		Name: name,
		Check: func(def connector.Table, env connector.Env) ([]string, error) {
			t, err := newTable(def, env, upsert, formats)
			if err != nil {
				return nil, err
			}
			return t.notices, nil
		},
		Source: func(def connector.Table, env connector.Env) (connector.Source, error) {
			t, err := newTable(def, env, upsert, formats)
			if err != nil {
				return nil, err
			}
			return &source{table: t}, nil
		},
		Sink: func(def connector.Table, env connector.Env) (connector.Sink, error) {
			t, err := newTable(def, env, upsert, formats)
			if err != nil {
				return nil, err
			}
			return newSink(t)
		},
	}
}
