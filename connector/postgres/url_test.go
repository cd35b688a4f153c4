package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
)

func parseURL(url string) (*server, []string, error) {
	return jdbcServer(connector.Options{"url": url, "username": "u", "password": "p"}, connector.Env{})
}

func TestURLsAreReadAsTheJavaDriverReadsThem(t *testing.T) {
	for rest, differ := range map[string]func(*server){
		"db.invalid/shop":                       func(*server) {},
		"db.invalid":                            func(s *server) { s.database = "u" },
		"db.invalid/my%20shop":                  func(s *server) { s.database = "my shop" },
		"[2001:db8::1]/shop":                    func(s *server) { s.addresses = []string{"[2001:db8::1]:5432"} },
		"a.invalid:1,b.invalid/shop":            func(s *server) { s.addresses = []string{"a.invalid:1", "b.invalid:5432"} },
		"db.invalid/shop?user=v&password=a%26@": func(s *server) { s.user, s.password = "v", "a&@" },
		"db.invalid/shop?ssl":                   func(s *server) { s.sslMode = "verify-full" },
		"db.invalid/shop?ssl=false":             func(*server) {},
		"db.invalid/shop?sslmode=REQUIRE&ssl":   func(s *server) { s.sslMode = "require" },
		"db.invalid/shop?connectTimeout=3":      func(s *server) { s.timeout = 3 * time.Second },
		"db.invalid/shop?currentSchema=a,b":     func(s *server) { s.searchPath = "a,b" },
		"db.invalid/shop?targetServerType=any":  func(s *server) { s.role = "any" },
	} {
		want := &server{addresses: []string{"db.invalid:5432"}, user: "u", password: "p", database: "shop", sslMode: "prefer", timeout: defaultTimeout}
		differ(want)
		got, notices, err := parseURL("jdbc:postgresql://" + rest)
		require.NoError(t, err, rest)
		assert.Equal(t, want, got, rest)
		assert.Empty(t, notices, rest)
	}
}

func TestWrongURLsAreNamedAndNotQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:mysql://db.invalid/shop?password=sesame":              "only Postgres is supported",
		"jdbc:postgresql://u:sesame@db.invalid/shop":                "a user before its host",
		"jdbc:postgresql://db.invalid:sesame/shop":                  "host or port is malformed",
		"jdbc:postgresql:///sesame":                                 "host or port is malformed",
		"jdbc:postgresql://db.invalid/%sesame":                      "malformed % escape",
		"jdbc:postgresql://db.invalid/shop?password=%sesame":        "malformed % escape",
		"jdbc:postgresql://db.invalid/shop?sslmode=sesame":          "sslmode is unknown",
		"jdbc:postgresql://db.invalid/shop?connectTimeout=sesame":   "not a number of seconds",
		"jdbc:postgresql://db.invalid/shop?targetServerType=sesame": "targetServerType is not",
	} {
		_, _, err := parseURL(url)
		assert.Contains(t, told(t, err), want, url)
		assert.NotContains(t, told(t, err), "sesame", url)
	}
}

func TestUnknownParametersDrawNoticesThatHoldNoPassword(t *testing.T) {
	_, notices, err := parseURL("jdbc:postgresql://db.invalid/shop?reWriteBatchedInserts=true&password=open&sesame")
	require.NoError(t, err)
	require.Len(t, notices, 2)
	assert.Contains(t, notices[0], `"reWriteBatchedInserts"`)
	assert.NotContains(t, notices[1], "sesame")
}

func TestTheEnvironmentLendsNothingToAConnection(t *testing.T) {
	for name, value := range map[string]string{
		"PGHOST": "other.invalid", "PGPORT": "1", "PGUSER": "other", "PGPASSWORD": "sesame", "PGDATABASE": "other",
		"PGOPTIONS": "-c role=other", "PGSSLMODE": "require", "PGSSLROOTCERT": "missing.pem",
	} {
		t.Setenv(name, value)
	}
	s, _, err := parseURL(`jdbc:postgresql://db.invalid/it's+\?password=&sslmode=disable`)
	require.NoError(t, err)
	config, err := s.config()
	require.NoError(t, err)
	assert.Equal(t, []any{"db.invalid", uint16(5432), "u", "", `it's \`}, []any{config.Host, config.Port, config.User, config.Password, config.Database})
	assert.Nil(t, config.TLSConfig)
	assert.NotContains(t, config.RuntimeParams, "options")
}

func FuzzURL(f *testing.F) {
	f.Add("a.invalid:1,[2001:db8::1]/shop?user=v&ssl&connectTimeout=1&x=%20")
	f.Fuzz(func(t *testing.T, rest string) {
		s, _, err := parseURL("jdbc:postgresql://" + rest)
		if err != nil {
			require.NotEmpty(t, told(t, err))
			return
		}
		require.NotEmpty(t, s.database)
		for _, address := range s.addresses {
			require.False(t, strings.ContainsAny(address, "/,'"), address)
		}
	})
}
