package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strconv"
	"syscall"
)

// Debezium is a standalone Kafka Connect worker with Debezium's Postgres
// connector installed.
type Debezium struct {
	rest   string
	source *Postgres
	daemon *daemon
}

// StartDebezium starts a worker that can capture tables of source into kafka,
// with its offsets and log in dir. The caller must call Stop.
func StartDebezium(ctx context.Context, dir string, source *Postgres, kafka *Kafka) (*Debezium, error) {
	plugin, err := jars(ctx, "debezium.xml")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	d := &Debezium{rest: "http://" + address(ports[0]), source: source}
	settings, err := writeProperties(dir, "connect.properties", map[string]string{
		"bootstrap.servers":            kafka.Addr,
		"listeners":                    d.rest,
		"key.converter":                jsonConverter,
		"value.converter":              jsonConverter,
		"offset.storage.file.filename": filepath.Join(dir, "connect.offsets"),
		"plugin.path":                  plugin,
		"plugin.discovery":             "service_load",
	})
	if err != nil {
		return nil, err
	}
	cmd, err := javaCommand(context.WithoutCancel(ctx), kafka.classPath, quickStart, "-Xmx1g",
		"org.apache.kafka.connect.cli.ConnectStandalone", settings)
	if err != nil {
		return nil, err
	}
	if d.daemon, err = startDaemon(cmd, filepath.Join(dir, "connect.log")); err != nil {
		return nil, err
	}
	err = d.daemon.await(ctx, "Kafka Connect to start", func(ctx context.Context) error {
		return d.call(ctx, http.MethodGet, "/health", nil)
	})
	if err != nil {
		d.Stop()
		return nil, err
	}
	return d, nil
}

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

// Capture starts a connector that writes public.TABLE to the topic
// PREFIX.public.TABLE. It returns once the snapshot has been read and changes
// are being streamed. prefix also names the connector and its slot.
//
// Only what Debezium must be told is set, so that the records are those of a
// stock installation. With schemas false the converter leaves out the schemas.
// Any settings in more are added.
func (d *Debezium) Capture(ctx context.Context, prefix, table string, schemas bool, more ...map[string]string) error {
	settings := map[string]string{
		"connector.class":    "io.debezium.connector.postgresql.PostgresConnector",
		"plugin.name":        "pgoutput",
		"database.hostname":  loopback,
		"database.port":      strconv.Itoa(d.source.port),
		"database.user":      "postgres",
		"database.dbname":    "postgres",
		"topic.prefix":       prefix,
		"slot.name":          prefix,
		"table.include.list": "public." + table,
	}
	if !schemas {
		for _, part := range []string{"key", "value"} {
			settings[part+".converter"] = jsonConverter
			settings[part+".converter.schemas.enable"] = "false"
		}
	}
	for _, m := range more {
		maps.Copy(settings, m)
	}
	body, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	if err := d.call(ctx, http.MethodPut, "/connectors/"+prefix+"/config", body); err != nil {
		return err
	}
	conn, err := d.source.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return d.daemon.await(ctx, "Debezium to stream "+table, func(context.Context) error {
		// The connection is lost if a query is cancelled, so this one has no limit of its own.
		var streaming bool
		err := conn.QueryRow(ctx, `
			SELECT count(*) > 0 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
			WHERE slot_name = $1 AND state = 'streaming'`, prefix).Scan(&streaming)
		if err == nil && !streaming {
			err = errors.New("its slot is not streaming")
		}
		return err
	})
}

// Stop ends the worker.
func (d *Debezium) Stop() { d.daemon.stop(syscall.SIGKILL) }

// call makes one request of the worker's REST interface.
func (d *Debezium) call(ctx context.Context, method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, d.rest+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return err
}
