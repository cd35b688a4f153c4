package process

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// Client is a SQL connection that lasts until the end of the test.
type Client struct {
	Conn *pgconn.PgConn
	t    testing.TB
}

// Connect opens a connection to p.Addr.
func (p *Process) Connect() *Client {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, "postgres://test@"+p.Addr+"/asof?sslmode=disable")
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &Client{Conn: conn, t: p.t}
}

// Try runs a text and returns the rows of all its statements. A row is its
// values with spaces between them, and NULL is spelled out.
func (c *Client) Try(text string) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	results, err := c.Conn.Exec(ctx, text).ReadAll()
	var rows []string
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	return rows, err
}

// Query is Try for a text that must succeed.
func (c *Client) Query(text string) []string {
	c.t.Helper()
	rows, err := c.Try(text)
	require.NoError(c.t, err, text)
	return rows
}
