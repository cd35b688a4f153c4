package secret

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestOptionsAreShownWithoutTheirSecrets(t *testing.T) {
	for _, key := range []string{
		"password", "PassWord", "debezium.database.sslpassword", "properties.sasl.jaas.config", "properties.ssl.key.password",
		"properties.ssl.keystore.key", "avro-confluent.basic-auth.user-info", "key.avro-confluent.properties.basic.auth.user.info",
		"avro-confluent.bearer-auth.token", "avro-confluent.properties", "avro-confluent.properties.bearer.auth.client.secret",
	} {
		require.Equal(t, Mask, Shown(key, "x"), key)
	}
	for _, key := range []string{"username", "fields.password.length", "key.fields", "properties.ssl.keystore.location"} {
		require.Equal(t, "x", Shown(key, "x"), key)
	}
	for value, want := range map[string]string{
		"https://me:p@s/s@host/x":                         "https://******@host/x",
		"https://bWU=@host":                               "https://******@host",
		"me:pass@host:1":                                  "me:******@host:1",
		"jdbc:postgresql://h/db?password=a&sslPassword=b": "jdbc:postgresql://h/db?password=******&sslPassword=******",
		"jdbc:postgresql://h/db?user=me@there":            "jdbc:postgresql://h/db?user=me@there",
		"file:///data/a@b":                                "file:///data/a@b",
	} {
		require.Equal(t, want, Shown("url", value))
	}
}

func TestSecretsAreSuspectedInBrokenSQL(t *testing.T) {
	for text, want := range map[string]string{
		`WITH ('password' = 'hunter2', 'topic' = 't')`:                      `WITH ('password' = ******, 'topic' = 't')`,
		`WITH ('password' = 'hun'',a=ter2');`:                               `WITH ('password' = ******);`,
		`WITH ('password' = 'hun'ter2', 'topic' = 't')`:                     `WITH ('password' = ******, 'topic' = 't')`,
		`WITH ('password' = 'hunter2)`:                                      `WITH ('password' = ******)`,
		`WITH ('password' 'hunter2')`:                                       `WITH ('password' ******)`,
		`WITH ('pasword': "hunter2")`:                                       `WITH ('pasword': ******)`,
		`WITH (a = 1, password = hunter2)`:                                  `WITH (a = 1, password = ******)`,
		`WITH (password 'hunter2')`:                                         `WITH (password ******)`,
		`WITH ('password' = env('hunter2'))`:                                `WITH ('password' = ******)`,
		"WITH ('keystore.key' =\n $$a\nhunter2$$,\n 'b' = 'c')":             "WITH ('keystore.key' =\n ******,\n 'b' = 'c')",
		"WITH ('token' = 'hun'\n 'ter2',\n x)":                              "WITH ('token' = ******,\n x)",
		"WITH ('jaas.config' = 'X username='a'\n password='hunter2';',\n x": "WITH ('jaas.config' = ******\n password='******';',\n x",
		`WITH ('jas' = 'X password="hunter 2";', 'url' = 'a://b:c@d')`:      `WITH ('jas' = 'X password="******";', 'url' = 'a://******@d')`,
		`SET s3.secret-key = 'hunter2'`:                                     `SET s3.secret-key = ******`,
		`FROM t /*+ OPTIONS('password' = 'hunter2') */ x`:                   `FROM t /*+ OPTIONS('password' = ******) */ x`,

		`WITH ('password' = env('ASOF_SECRET_A') x)`:                   "",
		`SELECT a, password FROM t WHERE token = 'a' AND b = 'token';`: "",
		`CREATE TABLE t (password TEXT, token INT)`:                    "",
	} {
		if want == "" {
			want = text
		}
		got, end := Replace(text, Suspected(text), len(text))
		require.Equal(t, want, got)
		require.Len(t, got, end)
	}
}

func FuzzSuspected(f *testing.F) {
	f.Add(`'password' = 'a', 'url' = 'x://a:b@c?token=1')`, 14)
	f.Fuzz(func(t *testing.T, text string, offset int) {
		masked, moved := Replace(text, Suspected(text), min(max(offset, 0), len(text)))
		require.GreaterOrEqual(t, moved, 0)
		require.LessOrEqual(t, moved, len(masked))
	})
}

func TestASetMasksWhatItWasGiven(t *testing.T) {
	var s Set
	s.Add(map[string]string{
		"password": `hun"ter2`, "url": "https://me:p%40ss-1@host", "sasl.jaas.config": `X required password="Inner-1";`,
		"servers": "one:9092,two:9092", "token": "secret", "a.password": "", "username": "postgres", "b.password": "postgres",
	}, map[string]string{"servers": "ASOF_SECRET_S"})
	for text, want := range map[string]string{
		`a hun"ter2 b "hun\"ter2"`:           `a ****** b "******"`,
		"p@ss-1, me:p%40ss-1, Inner-1":       "******, ******, ******",
		"could not reach two:9092":           "could not reach ******",
		"a secret: 'secret', ?t=secret&":     "a secret: '******', ?t=******&",
		`user "postgres" at host, port 9092`: `user "postgres" at host, port 9092`,
	} {
		require.Equal(t, want, s.Text(text))
	}

	err := s.Error(fmt.Errorf("Inner-1: %w", sqlerr.New(sqlerr.ConnectionFailure, "%w", io.EOF).At(3).Hint("Not Inner-1.")))
	require.Equal(t, "******: EOF. Not ******.", sqlerr.OneLine(err))
	require.ErrorIs(t, err, io.EOF)
	require.True(t, sqlerr.Transient(err))
	require.EqualValues(t, 3, sqlerr.From(err).Pos)

	var log bytes.Buffer
	s.Logger(slog.New(slog.NewTextHandler(&log, nil))).With("a", "Inner-1").WithGroup("g").
		Warn("Inner-1", "error", fmt.Errorf("Inner-1: %w", io.EOF), slog.Group("h", "b", "Inner-1"))
	require.Equal(t, 4, strings.Count(log.String(), Mask), log.String())
}
