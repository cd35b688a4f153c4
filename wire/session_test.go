package wire

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a server whose sessions take each statement as the name of a behaviour.
type fixture struct {
	*Server
	t testing.TB
	// started and ended report on the statements "block" and "endless".
	started chan struct{}
	ended   chan error
}

func settingsOf(t testing.TB, settings ...string) *config.Settings {
	s := config.Defaults()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		_, err := s.Set(key, value, config.AtStartup)
		require.NoError(t, err)
	}
	return s
}

func serve(t *testing.T, settings ...string) *fixture {
	s := settingsOf(t, settings...)
	server, err := Listen(Config{Listen: "127.0.0.1:0", Settings: s, Users: new(auth.Users), Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	f := &fixture{Server: server, t: t, started: make(chan struct{}, 8), ended: make(chan error, 8)}
	server.Start(func(auth.User) Session { return scripted{fixture: f} })
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return f
}

// scripted is a session of a fixture, for simple queries only.
type scripted struct {
	Session
	fixture *fixture
}

func (scripted) Status() result.Status { return result.Idle }
func (scripted) Fail(result.Writer)    {}
func (scripted) ClosePortal(string)    {}
func (scripted) CloseStatement(string) {}
func (scripted) Close()                {}

func (scripted) Sync(context.Context, result.Writer) error { return nil }

func (s scripted) Execute(ctx context.Context, text string, w result.Writer) error {
	return s.fixture.execute(ctx, text, w)
}

func (f *fixture) execute(ctx context.Context, text string, w result.Writer) error {
	for statement := range strings.SplitSeq(text, ";") {
		var err error
		switch statement = strings.TrimSpace(statement); statement {
		case "":
			continue
		case "rows":
			err = sampleRows(w)
		case "block":
			f.started <- struct{}{}
			<-ctx.Done()
			err = ctx.Err()
			f.ended <- err
		case "endless":
			f.started <- struct{}{}
			err = endlessRows(w)
			f.ended <- err
		case "notice":
			w.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "by the way"))
			w.Notice(sqlerr.New(sqlerr.Warning, "careful").Hint("Mind it."))
		case "panic":
			panic("broken")
		case "binary":
			err = fmt.Errorf("bad record %s", "a\x00b\xff")
		case "fail":
			err = sqlerr.New(sqlerr.SyntaxError, "it failed").At(sqlerr.Pos(strings.Index(text, "fail") + 1)).Hint("Do better.")
		}
		if err == nil {
			err = w.Complete(strings.ToUpper(statement[:min(len(statement), 10)]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sampleRows(w result.Writer) error {
	columns := []types.Column{{Name: "name", Type: types.Of(types.Text)}, {Name: "amount", Type: types.DecimalOf(12, 2)}}
	if err := w.Columns(columns); err != nil {
		return err
	}
	b := vector.Batch{Len: 3}
	names, amounts := b.AddColumn(columns[0].Type), b.AddColumn(columns[1].Type)
	names.AppendBytes(nil)
	amounts.AppendNull()
	names.AppendNull()
	amounts.Append(types.Value{Int: -5})
	names.AppendBytes([]byte(strings.Repeat("é", 255)))
	amounts.Append(types.Value{Int: 1250})
	return w.Rows(&b)
}

func endlessRows(w result.Writer) error {
	b := vector.Batch{Len: 1000}
	v := b.AddColumn(types.Of(types.Text))
	for range b.Len {
		v.AppendBytes([]byte(strings.Repeat("x", 200)))
	}
	err := w.Columns([]types.Column{{Name: "x", Type: v.Type}})
	for err == nil {
		err = w.Rows(&b)
	}
	return err
}

func (f *fixture) url(options string) string {
	return "postgres://tester@" + f.Addr() + "/asof?" + options
}

func (f *fixture) connect() *pgconn.PgConn {
	c, err := pgconn.Connect(f.t.Context(), f.url("sslmode=disable"))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

func execute(t *testing.T, c *pgconn.PgConn, text string) error {
	_, err := c.Exec(t.Context(), text).ReadAll()
	return err
}

func requireCode(t *testing.T, code sqlerr.Code, err error) pgconn.PgError {
	t.Helper()
	var e *pgconn.PgError
	require.ErrorAs(t, err, &e)
	require.Equal(t, string(code), e.Code, e.Message)
	return *e
}

// rawClient speaks the protocol a message at a time.
type rawClient struct {
	net.Conn
	t        testing.TB
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
}

func (f *fixture) dial() *rawClient {
	socket, err := net.Dial("tcp", f.Addr())
	require.NoError(f.t, err)
	require.NoError(f.t, socket.SetDeadline(time.Now().Add(time.Minute)))
	f.t.Cleanup(func() { _ = socket.Close() })
	return &rawClient{Conn: socket, t: f.t, frontend: pgproto3.NewFrontend(socket, socket)}
}

func (f *fixture) login() *rawClient {
	c := f.dial()
	c.send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "tester"}})
	require.Equal(f.t, []string{"AuthenticationOk", "ReadyForQuery"}, c.replies())
	return c
}

func (c *rawClient) send(messages ...pgproto3.FrontendMessage) {
	for _, m := range messages {
		c.frontend.Send(m)
	}
	require.NoError(c.t, c.frontend.Flush())
}

func (c *rawClient) write(bytes string) {
	_, err := c.Write([]byte(bytes))
	require.NoError(c.t, err)
}

// reply describes the next message, leaving out parameters and the cancel key.
func (c *rawClient) reply() string {
	m, err := c.frontend.Receive()
	if err != nil {
		var timeout net.Error
		require.NotErrorAs(c.t, err, &timeout)
		return "closed"
	}
	switch m := m.(type) {
	case *pgproto3.ParameterStatus:
		return c.reply()
	case *pgproto3.BackendKeyData:
		c.key = *m
		return c.reply()
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Message
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("version %d.%d without %v", m.NewestMinorProtocol>>16, m.NewestMinorProtocol&0xffff, m.UnrecognizedOptions)
	default:
		return strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.")
	}
}

// replies describes the messages up to ReadyForQuery or the connection's end.
func (c *rawClient) replies() []string {
	for all := []string(nil); ; {
		r := c.reply()
		if all = append(all, r); r == "ReadyForQuery" || r == "closed" {
			return all
		}
	}
}
