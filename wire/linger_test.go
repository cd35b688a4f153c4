package wire

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyALoneBriskClientIsLingeredFor(t *testing.T) {
	var latest atomic.Pointer[linger]
	one, other := &linger{latest: &latest}, &linger{latest: &latest}
	hurry := func(l *linger) {
		for range briskRun + 1 {
			l.note(briskGap)
		}
		require.True(t, l.brisk())
	}
	hurry(one)
	one.note(2 * briskGap)
	require.False(t, one.brisk())
	hurry(one)
	for range 2 * briskRun {
		other.note(0)
		require.False(t, one.brisk() || other.brisk())
		one.note(0)
	}
}

func TestLingeringEndsWithoutInputAndTakesNone(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	socket, err := listener.Accept()
	require.NoError(t, err)
	defer socket.Close()

	l := newConn(new(Server), socket).newLinger()
	l.run = briskRun
	l.latest.Store(l)
	l.await()
	_, err = client.Write([]byte("Q"))
	require.NoError(t, err)
	require.NoError(t, client.Close())
	l.await()
	received, err := io.ReadAll(socket)
	require.NoError(t, err)
	require.Equal(t, "Q", string(received))
}
