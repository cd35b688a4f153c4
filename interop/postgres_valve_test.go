//go:build interop

package interop

import (
	"io"
	"math"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A valve is a proxy to the database that lets each connection receive only so
// much. It stops a snapshot in the middle, however fast the machine is.
type valve struct {
	port  int
	limit atomic.Int64
	// shut is signalled when a connection has had its share.
	shut chan struct{}
}

func (db *database) startValve(t *testing.T, limit int64) *valve {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	v := &valve{port: listener.Addr().(*net.TCPAddr).Port, shut: make(chan struct{}, 16)}
	v.limit.Store(limit)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go v.serve(client, db.Addr())
		}
	}()
	return v
}

// open lifts the limit for new connections.
func (v *valve) open() { v.limit.Store(math.MaxInt64) }

func (v *valve) serve(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		if _, err := io.CopyN(client, server, v.limit.Load()); err == nil {
			v.shut <- struct{}{}
		} else {
			_ = client.Close()
		}
	}()
	_, _ = io.Copy(server, client) // It ends with either side.
}
