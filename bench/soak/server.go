package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// server is asof serve.
type server struct {
	cmd               *exec.Cmd
	sql, http         string
	data, checkpoints string
}

// serve returns a server that is listening. The caller calls stop.
func serve(ctx context.Context, binary, dir string, materialize time.Duration) (*server, error) {
	s := &server{data: filepath.Join(dir, "data"), checkpoints: filepath.Join(dir, "checkpoints")}
	s.cmd = exec.CommandContext(ctx, binary, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", s.data,
		"--set", "execution.checkpointing.dir="+s.checkpoints, "--set", "state.memory-limit=256MB",
		"--set", fmt.Sprint("state.changelog.periodic-materialize.interval=", materialize.Milliseconds()))
	s.cmd.Stderr = os.Stderr
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if addr, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			s.sql = "postgres://postgres@" + addr + "/postgres?sslmode=disable"
		} else if at := strings.Index(lines.Text(), "http://"); at >= 0 {
			s.http = strings.TrimSuffix(strings.Fields(lines.Text()[at:])[0], "/")
		}
		if s.sql != "" && s.http != "" {
			return s, nil
		}
	}
	return nil, errors.Join(errors.New("asof did not start"), s.stop())
}

func (s *server) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended already, Wait says why.
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("asof serve: %w", err)
	}
	return nil
}

const script = `
CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '1' SECOND
) WITH ($kafka, 'topic' = 'orders', 'format' = 'json');

CREATE TABLE customers (
  id BIGINT, name STRING, tier STRING,
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ($kafka, 'topic' = 'customers', 'format' = 'debezium-json', 'join.history' = '5 s');

CREATE TABLE enriched (order_id BIGINT, name STRING, tier STRING)
WITH ($kafka, 'topic' = 'enriched', 'format' = 'json', 'sink.delivery-guarantee' = 'exactly-once');

CREATE VIEW joined AS
SELECT o.order_id, c.name, c.tier FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;

INSERT INTO enriched SELECT * FROM joined;
CREATE MATERIALIZED VIEW by_tier AS SELECT coalesce(tier, '') AS tier, count(*) AS orders FROM joined GROUP BY 1;
CREATE MATERIALIZED VIEW live AS SELECT id, tier FROM customers;
CREATE TABLE visitors (id BIGINT PRIMARY KEY, visit BIGINT)`

func (s *server) connected(ctx context.Context, fn func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, s.sql)
	if err != nil {
		return err
	}
	return errors.Join(fn(conn), conn.Close(ctx))
}

func (s *server) define(ctx context.Context, broker string) error {
	kafka := fmt.Sprintf("'connector' = 'kafka', 'properties.bootstrap.servers' = '%s'", broker)
	return s.connected(ctx, func(conn *pgx.Conn) error {
		for statement := range strings.SplitSeq(strings.ReplaceAll(script, "$kafka", kafka), ";") {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
		return nil
	})
}

// visit is one client's connection: a write, a lookup, a query on a view, and a look at the jobs.
func (s *server) visit(ctx context.Context, n int64) error {
	return s.connected(ctx, func(conn *pgx.Conn) error {
		const visitors = 20
		var read int64
		var trouble *string
		if _, err := conn.Exec(ctx, "INSERT INTO visitors VALUES ($1, $2)", n%visitors, n); err != nil {
			return err
		}
		if err := conn.QueryRow(ctx, "SELECT visit FROM visitors WHERE id = $1", n%visitors).Scan(&read); err != nil || read != n {
			return errors.Join(fmt.Errorf("visit %d was read back as %d", n, read), err)
		}
		if _, err := ordersByTier(ctx, conn); err != nil {
			return err
		}
		err := conn.QueryRow(ctx, "SELECT max(name || ': ' || last_error) FROM asof.jobs WHERE state = 'failed'").Scan(&trouble)
		if trouble != nil {
			return errors.New(*trouble)
		}
		return err
	})
}

func ordersByTier(ctx context.Context, conn *pgx.Conn) (map[string]int64, error) {
	var tier string
	var orders int64
	counts := map[string]int64{}
	rows, _ := conn.Query(ctx, "SELECT tier, orders FROM by_tier ORDER BY tier") // ForEachRow has the error.
	_, err := pgx.ForEachRow(rows, []any{&tier, &orders}, func() error {
		counts[tier] = orders
		return nil
	})
	return counts, err
}

// checkViews compares the views with what they should hold after so many ticks.
func (s *server) checkViews(ctx context.Context, ticks int64) error {
	want := map[string]int64{}
	for order := range ticks * ordersPerTick {
		want[tierAt(customerOf(order), order/ordersPerTick)]++
	}
	return s.connected(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, "FLUSH"); err != nil {
			return err
		}
		if got, err := ordersByTier(ctx, conn); err != nil || !maps.Equal(got, want) {
			return errors.Join(fmt.Errorf("the orders by tier are %v, not %v", got, want), err)
		}
		var count, oldest int64
		err := conn.QueryRow(ctx, "SELECT count(*), min(id) FROM live").Scan(&count, &oldest)
		if err != nil || count != liveCustomers || oldest != oldestAt(ticks-1) {
			return errors.Join(fmt.Errorf("%d customers from %d on are live, not %d from %d", count, oldest, liveCustomers, oldestAt(ticks-1)), err)
		}
		return nil
	})
}
