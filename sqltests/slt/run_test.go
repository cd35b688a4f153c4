package slt

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/wire"
)

// echo answers "echo a,b" with the rows a and b, and "count" with how many
// times its connection has asked.
type echo struct {
	wire.Session // The runner sends only simple queries.
	count        int
}

func (*echo) Status() result.Status { return result.Idle }
func (*echo) Fail(result.Writer)    {}
func (*echo) ClosePortal(string)    {}
func (*echo) CloseStatement(string) {}
func (*echo) Close()                {}

func (e *echo) Execute(_ context.Context, text string, w result.Writer) error {
	verb, rest, _ := strings.Cut(text, " ")
	switch verb {
	case "fail":
		return sqlerr.New(sqlerr.SyntaxError, "%s", rest)
	case "warn":
		w.Notice(sqlerr.New(sqlerr.Warning, "%s", rest))
	case "count":
		e.count++
		rest = strconv.Itoa(e.count)
	}
	var b vector.Batch
	v := b.AddColumn(types.Of(types.Text))
	for value := range strings.SplitSeq(rest, ",") {
		v.Append(types.Value{Bytes: []byte(value), Null: value == "nil"})
		b.Len++
	}
	if err := w.Columns([]types.Column{{Name: "x", Type: v.Type}}); err != nil {
		return err
	}
	if err := w.Rows(&b); err != nil {
		return err
	}
	return w.Complete("SELECT " + strconv.Itoa(b.Len))
}

func echoConfig(t *testing.T) Config {
	return Config{Dir: t.TempDir(), Start: func(context.Context) (string, func() error, error) {
		s, err := wire.Listen(wire.Config{Listen: "127.0.0.1:0", Settings: config.Defaults(), Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			return "", nil, err
		}
		s.Start(func(auth.User) wire.Session { return new(echo) })
		return s.Addr(), s.Close, nil
	}}
}

func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "f.slt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestEveryDirectiveRuns(t *testing.T) {
	t.Setenv("SLT_GREETING", "hello")
	require.NoError(t, Run(t.Context(), "testdata/directives.slt", echoConfig(t)))
}

func TestUnmetExpectationFailsAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"statement ok\nfail badly":                                 "f.slt:1: statement ok\nfail badly\nERROR 42601: badly",
		"statement count 1\necho a,b":                              `count of 1, but got "SELECT 2"`,
		"query T\necho a":                                          "the result differs",
		"query TT\necho a b\n----\na b":                            "expected 2 columns",
		"query I retry 2 backoff 1ms\ncount\n----\n3":              "actual (1 lines):\n    2",
		"statement ok\nwarn w\n\nstatement ok\necho\n\nnotice w":   "f.slt:7: notice w\nno notice matches",
		"control substitution on\nstatement ok\necho $SLT_NOT_SET": "SLT_NOT_SET is not set",
		"include f.slt":                                            "includes itself",
		"include missing*":                                         "no file matches",
		"write ../out\nx":                                          "not under the file root",
		"files missing\n----":                                      "no such file",
		"consume missing\n----":                                    "topic missing",
		"topic t 1\nconsume t partition=1\n----":                   "no partition 1",
		"produce t\na\n\nconsume t\n----\nb":                       "the result differs",
		"produce t\n\\x0g":                                         "invalid byte",
		"produce t header=a\nb":                                    "want header=NAME:VALUE",
		"produce t schema=7\n1":                                    "schema 7",
		"schema s id=2\n\"int\"":                                   "the schema has id 1",
		"produce t keyed\na":                                       "want KEY => VALUE",
	} {
		require.ErrorContains(t, Run(t.Context(), script(t, text), echoConfig(t)), want, text)
	}
}

func TestRewriteChangesOnlyResultsThatDiffer(t *testing.T) {
	path := script(t, "# Kept.\nquery T\necho a b\n----\na   b\n\nquery T\necho ${DIR},\n\nquery T\necho c\n----\nx\ny\n\n"+
		"statement error\nfail new\n----\nold\n\n\nstatement ok\necho\n")
	cfg := echoConfig(t)
	cfg.Rewrite = true
	require.NoError(t, Run(t.Context(), path, cfg))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "# Kept.\nquery T\necho a b\n----\na   b\n\nquery T\necho ${DIR},\n----\n${DIR}\n(empty)\n\nquery T\necho c\n----\nc\n\n"+
		"statement error\nfail new\n----\nnew\n\n\nstatement ok\necho\n", string(text))
	require.NoError(t, Run(t.Context(), path, echoConfig(t)))

	require.Error(t, Run(t.Context(), script(t, "statement ok\nfail badly"), cfg), "a rewrite never blesses an error")
}

func TestConsumeSkipsAbortedRecordsAndProduceStampsTheTime(t *testing.T) {
	var r runner
	records, err := parseText("produce t timestamp=2026-01-01T10:00:00Z\nplain")
	require.NoError(t, err)
	require.NoError(t, r.produce(t.Context(), records[0]))
	defer r.broker.Close()
	client, err := r.kafka(kgo.TransactionalID("x"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	defer client.Close()
	for _, value := range []string{"aborted", "committed", "aborted"} {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
		require.NoError(t, client.EndTransaction(t.Context(), value == "committed"))
	}
	partitions, err := r.readCommitted(t.Context(), "t", -1)
	require.NoError(t, err)
	require.Len(t, partitions[0], 2)
	require.True(t, records[0].timestamp.Equal(partitions[0][0].Timestamp))
	require.Equal(t, "committed", string(partitions[0][1].Value))
}
