package process

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
)

// Every secret holds one of these marks, which say how it was given.
const (
	envMark     = "Q7env"
	literalMark = "Q7lit"
)

func jaas(user, password string) string {
	return fmt.Sprintf("PlainLoginModule required username=%q password=%q;", user, password)
}

// saslKafka returns the options of a broker with the topic t, less its JAAS entry.
func saslKafka(t *testing.T, passwords map[string]string) string {
	opts := []kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL()}
	for user, password := range passwords {
		opts = append(opts, kfake.Superuser("PLAIN", user, password))
	}
	cluster := kfake.MustCluster(opts...)
	t.Cleanup(cluster.Close)
	return fmt.Sprintf(`'connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = '%s',
		'properties.security.protocol' = 'SASL_PLAINTEXT', 'properties.sasl.mechanism' = 'PLAIN'`, cluster.ListenAddrs()[0])
}

// tactlessRegistry and tactlessPostgres refuse every login, and quote its secret.
func tactlessRegistry(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret := r.Header.Get("Authorization")
		if _, password, ok := r.BasicAuth(); ok {
			secret = password
		}
		http.Error(w, fmt.Sprintf(`{"error_code":401,"message":"no entry for %s"}`, secret), http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func tactlessPostgres(t *testing.T) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	refuse := func(conn net.Conn) {
		defer conn.Close()
		backend := pgproto3.NewBackend(conn, conn)
		message, _ := backend.ReceiveStartupMessage()
		if _, ok := message.(*pgproto3.SSLRequest); ok {
			_, _ = conn.Write([]byte("N"))
			_, _ = backend.ReceiveStartupMessage()
		}
		backend.Send(new(pgproto3.AuthenticationCleartextPassword))
		_ = backend.Flush()
		message, _ = backend.Receive()
		if login, ok := message.(*pgproto3.PasswordMessage); ok {
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "no entry for " + login.Password})
			_ = backend.Flush()
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go refuse(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// witness is a connection that keeps all that the server says on it.
type witness struct {
	*Client
	heard *strings.Builder
}

func listenIn(t *testing.T, p *Process, heard *strings.Builder) witness {
	cfg, err := pgconn.ParseConfig("postgres://test@" + p.Addr + "/asof?sslmode=disable")
	require.NoError(t, err)
	cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintf(heard, "%+v\n", *n) }
	cfg.OnPgError = func(_ *pgconn.PgConn, e *pgconn.PgError) bool {
		fmt.Fprintf(heard, "%#v\n", *e)
		return true
	}
	conn, err := pgconn.ConnectConfig(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Conn().Close() })
	return witness{&Client{Conn: conn, t: t}, heard}
}

func (w witness) ask(text string) string {
	w.t.Helper()
	rows := strings.Join(w.Query(text), "\n")
	w.heard.WriteString(rows + "\n")
	return rows
}

func (w witness) fails(text, want string) {
	w.t.Helper()
	_, err := w.Try(text)
	require.ErrorContains(w.t, err, want, text)
}

// holding lists the files under dir that hold text.
func holding(t *testing.T, dir, text string) (paths []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), text) {
			paths = append(paths, strings.TrimPrefix(path, dir))
		}
		return err
	}))
	return paths
}

func TestSecretsAreNeitherShownNorStored(t *testing.T) {
	kafka := saslKafka(t, map[string]string{"env": envMark + "-kafka", "literal": literalMark + "-kafka"})
	registry, postgres := tactlessRegistry(t), tactlessPostgres(t)
	dir, heard := t.TempDir(), new(strings.Builder)
	data, savepoints := filepath.Join(dir, "data"), filepath.Join(dir, "savepoints")

	// Each case has its secret at %s, and makes the option's value of a password.
	type secretCase struct{ options, value, fails string }
	avro := kafka + ", 'properties.sasl.jaas.config' = env('ASOF_SECRET_0'), 'format' = 'avro-confluent', "
	avroAt := avro + "'avro-confluent.url' = 'http://" + registry + "', "
	cdc := fmt.Sprintf("'connector' = 'postgres-cdc', 'hostname' = '127.0.0.1', 'port' = '%d', 'database-name' = 'd', 'slot.name' = 's', ", postgres)
	url := fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/d", postgres)
	cases := []secretCase{
		{kafka + ", 'format' = 'json', 'properties.sasl.jaas.config' = %s", jaas("USER", "MARK-kafka"), ""},
		{strings.Replace(kafka, "SASL_PLAINTEXT", "SSL", 1) + `, 'format' = 'json', 'properties.ssl.keystore.certificate.chain' = 'x',
			'properties.ssl.keystore.key' = %s`, "-----BEGIN PRIVATE KEY-----\nMARK\n-----END PRIVATE KEY-----", "could not use"},
		{avro + "'avro-confluent.url' = %s", "http://me:MARK-url@" + registry, "registry"},
		{avroAt + "'avro-confluent.basic-auth.credentials-source' = 'USER_INFO', 'avro-confluent.basic-auth.user-info' = %s", "me:MARK-info", "registry"},
		{avroAt + "'avro-confluent.bearer-auth.credentials-source' = 'STATIC_TOKEN', 'avro-confluent.bearer-auth.token' = %s", "MARK-token", "registry"},
		{cdc + "'table-name' = 't', 'username' = 'me', 'password' = %s", "MARK-cdc", "no entry for ******"},
		{"'connector' = 'jdbc', 'table-name' = 't', 'url' = %s", url + "?user=me&password=MARK-jdbc", "no entry for ******"},
	}
	for i, c := range cases {
		t.Setenv(fmt.Sprint("ASOF_SECRET_", i), strings.NewReplacer("USER", "env", "MARK", envMark).Replace(c.value))
	}
	server := Serve(t, dir, "--data-dir", data, "--set", "execution.checkpointing.savepoint-dir="+savepoints)
	w := listenIn(t, server, heard)
	w.ask(`CREATE TABLE input (n STRING) APPEND ONLY; INSERT INTO input VALUES ('1'), ('not a number');
		CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole')`)
	for i, c := range cases {
		literal := "'" + strings.NewReplacer("USER", "literal", "MARK", literalMark).Replace(c.value) + "'"
		for j, value := range []string{fmt.Sprintf("env('ASOF_SECRET_%d')", i), literal} {
			name := fmt.Sprintf("t%d_%d", i, j)
			w.ask(fmt.Sprintf("CREATE TABLE %s (n STRING NOT NULL, PRIMARY KEY (n) NOT ENFORCED) WITH (%s)", name+"_keyed", fmt.Sprintf(c.options, value)))
			w.ask("SHOW CREATE TABLE " + name + "_keyed; EXPLAIN SELECT * FROM " + name + "_keyed")
			if strings.Contains(c.options, "postgres-cdc") {
				w.fails("SELECT * FROM "+name+"_keyed", c.fails)
				continue
			}
			w.ask(fmt.Sprintf("CREATE TABLE %s (n STRING) WITH (%s)", name, fmt.Sprintf(c.options, value)))
			write := fmt.Sprintf("CREATE JOB write_%[1]s AS INSERT INTO %[1]s SELECT n FROM input; FLUSH JOB write_%[1]s", name)
			if c.fails != "" {
				w.fails(write, c.fails)
				continue
			}
			w.ask(write)
			w.ask(fmt.Sprintf(`CREATE JOB read_%[1]s AS INSERT INTO nowhere SELECT n::int FROM %[1]s /*+ OPTIONS('properties.sasl.jaas.config' = %[2]s) */;
				FLUSH JOB read_%[1]s; SHOW CREATE JOB read_%[1]s; CREATE SAVEPOINT FOR JOB read_%[1]s`, name, value))
			// A check quotes the value of an option that is not usually a secret.
			if j == 0 {
				w.fails("SELECT * FROM "+name+" /*+ OPTIONS('properties.acks' = "+value+") */", "invalid value '******'")
			}
		}
	}
	require.NotEmpty(t, w.ask("SELECT * FROM asof.dead_letters"))
	require.Contains(t, w.ask("SELECT last_error FROM asof.jobs"), "registry")
	for _, view := range []string{"jobs", "joins", "checkpoints", "settings"} {
		w.ask("SELECT * FROM asof." + view)
	}
	w.ask("SHOW JOBS; SHOW TABLES; SHOW ALL")

	for _, options := range []string{
		"'password' = 'MARK', 'x' = 'y'", "'pasword' = 'MARK'", "'password' = 'a'MARK''", "'password' MARK", `'password' = "MARK" MARK`,
		"'password' = 'MARK", "'password' = env('MARK')", "'url' = 'http://me:MARK@host' x", "'properties.sasl.jaas.config' = 'X\n password=\"MARK\";' x",
	} {
		text := "CREATE TABLE bad (n INT) WITH ('connector' = 'blackhole', " + strings.ReplaceAll(options, "MARK", literalMark) + ");"
		w.fails(text, "")
		scripts := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(scripts, "bad.sql"), []byte(text), 0o600))
		run := Run(t, 1, scripts, "run", "--check", "bad.sql")
		require.Contains(t, run.Stderr(), "******", text)
		heard.WriteString(run.Stdout() + run.Stderr())
	}

	server.Terminate()
	heard.WriteString(server.Stdout() + server.Stderr())
	for _, path := range []string{filepath.Join(data, "checkpoints"), filepath.Join(savepoints, names(t, savepoints)[0])} {
		inspect := Run(t, 0, dir, "checkpoint", "inspect", "--files", path)
		heard.WriteString(inspect.Stdout() + inspect.Stderr())
	}
	for line := range strings.Lines(strings.ToLower(heard.String())) {
		require.NotContains(t, line, strings.ToLower(envMark))
		require.NotContains(t, line, strings.ToLower(literalMark))
	}
	require.Empty(t, holding(t, dir, envMark))
	stored := holding(t, dir, literalMark)
	require.NotEmpty(t, stored, "the search must be able to find the catalog's copy of a literal")
	for _, path := range stored {
		require.Contains(t, path, "/tables/", "only the catalog holds a literal")
	}
}

func TestAJobOutlivesTheLossAndTheRotationOfItsSecret(t *testing.T) {
	kafka := saslKafka(t, map[string]string{"old": "Old-secret", "new": "New-secret"}) +
		", 'format' = 'json', 'properties.sasl.jaas.config' = env('ASOF_SECRET_KAFKA')"
	dir := t.TempDir()
	serve := func(secret string) (*Process, *Client) {
		t.Setenv("ASOF_SECRET_KAFKA", secret)
		p := Serve(t, dir)
		return p, p.Connect()
	}
	p, c := serve(jaas("old", "Old-secret"))
	c.Query(`CREATE TABLE input (k INT, v INT) APPEND ONLY; CREATE TABLE log (k INT, v INT) WITH (` + kafka + `);
		CREATE TABLE keyed (k INT PRIMARY KEY NOT ENFORCED, v INT) WITH (` + kafka + `);
		CREATE JOB copy AS INSERT INTO log SELECT * FROM input; CREATE MATERIALIZED VIEW latest AS SELECT * FROM keyed;
		INSERT INTO input VALUES (1, 1), (1, 2); FLUSH JOB copy; FLUSH`)
	p.Terminate()

	for secret, want := range map[string]string{"": "needs the environment variable ASOF_SECRET_KAFKA", "garbled": "invalid value for option"} {
		p, c = serve(secret)
		for _, job := range []string{"copy", "latest"} {
			_, err := c.Try("FLUSH JOB " + job)
			require.ErrorContains(t, err, want)
			until(t, job+" to fail", func() bool { return c.Query("SELECT state FROM asof.jobs WHERE name = '" + job + "'")[0] == "failed" })
		}
		require.Equal(t, []string{"1 2"}, c.Query("SELECT * FROM latest"))
		require.Contains(t, c.Query("SHOW CREATE TABLE log")[0], "env('ASOF_SECRET_KAFKA')")
		p.Terminate()
	}

	_, c = serve(jaas("new", "New-secret"))
	c.Query("INSERT INTO input VALUES (2, 3); FLUSH JOB copy; FLUSH")
	require.Equal(t, []string{"1 1", "1 2", "2 3"}, c.Query("SELECT * FROM log"), "nothing is written again")
	require.Equal(t, []string{"1 2", "2 3"}, c.Query("SELECT * FROM latest ORDER BY k"))
}
