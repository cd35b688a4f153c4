package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/semaphore"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

type messageKind uint8

const (
	queryMessage    messageKind = iota
	refusedMessage              // gets an error, and the connection goes on
	extendedMessage             // Parse, Bind, Describe, Execute or Close
	syncMessage
	ignoredMessage
)

// message is as much of a client's message as its answer needs.
type message struct {
	kind    messageKind
	text    string
	refusal *sqlerr.Error
}

// inbox reads ahead of the statement that is running, to see the client leave
// even if it sent more first. It queues at most one statement's worth of bytes.
type inbox struct {
	in           *bufio.Reader
	maxStatement int64
	queue        chan message
	room         *semaphore.Weighted
}

func newInbox(in *bufio.Reader, maxStatement int64) *inbox {
	return &inbox{in: in, maxStatement: maxStatement, queue: make(chan message, 64), room: semaphore.NewWeighted(maxStatement)}
}

// fill queues messages until the client leaves or breaks the protocol, or ctx ends.
func (b *inbox) fill(ctx context.Context) error {
	for {
		m, err := b.read()
		if err != nil {
			return err
		}
		if m.kind == ignoredMessage {
			continue
		}
		if err := b.room.Acquire(ctx, int64(len(m.text))); err != nil {
			return err
		}
		select {
		case b.queue <- m:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// next waits for a message. Once ctx has ended it gives none, though some be queued.
func (b *inbox) next(ctx context.Context) (message, error) {
	select {
	case m := <-b.queue:
		b.room.Release(int64(len(m.text)))
		return m, context.Cause(ctx)
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// read takes one message off the socket. Only a query within the limit is held
// in memory; any other body is passed over, which keeps the connection in step.
func (b *inbox) read() (message, error) {
	var header [5]byte
	if _, err := io.ReadFull(b.in, header[:]); err != nil {
		return message{}, err
	}
	length := int32(binary.BigEndian.Uint32(header[1:]))
	if length < 4 {
		return message{}, sqlerr.New(sqlerr.ProtocolViolation, "invalid message length %d", length)
	}
	size := int(length) - 4
	var m message
	switch header[0] {
	case 'Q':
		textSize := int64(size) - 1
		if textSize <= b.maxStatement {
			return b.readQuery(size)
		}
		m = refuse(sqlerr.New(sqlerr.ProgramLimitExceeded, "the query has %d bytes, but %s is %d",
			textSize, config.StatementSize.Name(), b.maxStatement).
			Hint("Send it in smaller parts, or start the server with a higher limit."))
	case 'P', 'B', 'D', 'E', 'C':
		m.kind = extendedMessage
	case 'S':
		m.kind = syncMessage
	case 'F':
		m = refuse(sqlerr.New(sqlerr.FeatureNotSupported, "fast-path function calls are not supported"))
	case 'H', 'd', 'c', 'f':
		// Output is never held back for a Flush, and Postgres ignores COPY messages outside a COPY.
		m.kind = ignoredMessage
	case 'X':
		return message{}, io.EOF
	default:
		return message{}, sqlerr.New(sqlerr.ProtocolViolation, "invalid frontend message type %q", header[0])
	}
	_, err := b.in.Discard(size)
	return m, err
}

func (b *inbox) readQuery(size int) (message, error) {
	body := make([]byte, size)
	if _, err := io.ReadFull(b.in, body); err != nil {
		return message{}, err
	}
	var query pgproto3.Query
	if query.Decode(body) != nil {
		return message{}, sqlerr.New(sqlerr.ProtocolViolation, "invalid query message: its text must end at its only zero byte")
	}
	if at := firstInvalidByte(query.String); at >= 0 {
		return refuse(sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, query.String[at]).
			Hint("Byte %d of the query is not UTF-8, the only encoding that the server reads.", at+1)), nil
	}
	return message{kind: queryMessage, text: query.String}, nil
}

func refuse(err *sqlerr.Error) message { return message{kind: refusedMessage, refusal: err} }

// firstInvalidByte returns where s stops being UTF-8, or -1.
func firstInvalidByte(s string) int {
	for at, r := range s {
		if r != utf8.RuneError {
			continue
		}
		if _, width := utf8.DecodeRuneInString(s[at:]); width == 1 {
			return at
		}
	}
	return -1
}
