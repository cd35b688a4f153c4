package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The keys of Confluent's client, which Flink hands on from 'properties.*'.
var (
	basicSource  = connector.Option{Key: "basic.auth.credentials.source", Values: []string{"URL", "USER_INFO"}}
	userInfo     = connector.Option{Key: "basic.auth.user.info"}
	bearerSource = connector.Option{Key: "bearer.auth.credentials.source", Values: []string{"STATIC_TOKEN", "OAUTHBEARER"}}
	token        = connector.Option{Key: "bearer.auth.token"}
	issuer       = connector.Option{Key: "bearer.auth.issuer.endpoint.url"}
	clientID     = connector.Option{Key: "bearer.auth.client.id"}
	clientSecret = connector.Option{Key: "bearer.auth.client.secret"}
	scope        = connector.Option{Key: "bearer.auth.scope"}
	cluster      = connector.Option{Key: "bearer.auth.logical.cluster"}
	identityPool = connector.Option{Key: "bearer.auth.identity.pool.id"}
	proxyHost    = connector.Option{Key: "proxy.host"}
	proxyPort    = connector.Option{Key: "proxy.port"}
	autoRegister = connector.Option{Key: "auto.register.schemas", Default: "true", Values: connector.Booleans}
)

// namespace may stand before any of the client's keys.
const namespace = "schema.registry."

const ownTimes = "a request gets five seconds, and the job then starts again from its checkpoint"

var clientKeys = slices.Concat(keystore.Options("ssl."), []connector.Option{
	basicSource, userInfo, bearerSource, token, issuer, clientID, clientSecret, scope, cluster, identityPool,
	proxyHost, proxyPort, autoRegister,
	{Key: "http.connect.timeout.ms", NoEffect: ownTimes}, {Key: "http.read.timeout.ms", NoEffect: ownTimes},
	{Key: "max.retries", NoEffect: ownTimes}, {Key: "retries.wait.ms", NoEffect: ownTimes}, {Key: "retries.max.wait.ms", NoEffect: ownTimes},
})

var properties = slices.Concat(clientKeys, connector.Prefixed(namespace, clientKeys))

// flinkKeys gives Flink's own options their keys in the client. They outrank 'properties.*'.
var flinkKeys = map[string]connector.Option{
	"basic-auth.credentials-source": basicSource, "basic-auth.user-info": userInfo,
	"bearer-auth.credentials-source": bearerSource, "bearer-auth.token": token,
}

// Options lists the options of a format that say how to reach the registry.
var Options = func() []connector.Option {
	options := []connector.Option{{Key: "url"}, {Key: "schema-registry.url"}, {Key: "properties"}}
	for _, key := range slices.Sorted(maps.Keys(flinkKeys)) {
		options = append(options, connector.Option{Key: key, Values: flinkKeys[key].Values})
	}
	return slices.Concat(options, keystore.Options("ssl."), connector.Prefixed("properties.", properties))
}()

// settings is a set of options that have been checked.
type settings struct {
	prefix string
	env    connector.Env
	urls   []server
	// client has the options under the keys of Confluent's client.
	client   connector.Options
	tls      keystore.Settings
	proxy    *url.URL
	register bool
	// secrets must not be shown, even where a server repeats them.
	secrets []string
}

// server is a URL, with its user and password taken out.
type server struct {
	url  string
	user *url.Userinfo
}

func parseSettings(opts connector.Options, prefix string, env connector.Env) (_ *settings, err error) {
	s := &settings{prefix: prefix, env: env}
	if s.client, err = s.clientOptions(opts); err != nil {
		return nil, err
	}
	s.register = autoRegister.Get(s.client) == "true"
	prefixed := connector.Options{}
	for key, value := range s.client {
		prefixed[prefix+key] = value
	}
	if s.tls, err = keystore.Parse(prefixed, prefix+"ssl."); err != nil {
		return nil, err
	}
	if err := s.parseURLs(cmp.Or(opts["url"], opts["schema-registry.url"])); err != nil {
		return nil, err
	}
	if err := s.parseProxy(); err != nil {
		return nil, err
	}
	return s, s.parseCredentials()
}

func (s *settings) clientOptions(opts connector.Options) (connector.Options, error) {
	given, ok := splitMap(opts["properties"])
	if !ok {
		return nil, s.invalid("properties").Hint("Write it as 'key:value,key:value', or give each as '%sproperties.key'.", s.prefix)
	}
	if _, err := given.Check(properties); err != nil {
		return nil, s.invalid("properties").Hint("Give each entry as '%sproperties.key', to see which is wrong.", s.prefix)
	}
	maps.Copy(given, opts.Under("properties."))
	maps.Copy(given, given.Under(namespace))
	for key, value := range opts {
		if o, ok := flinkKeys[key]; ok {
			given[o.Key] = value
		} else if strings.HasPrefix(key, "ssl.") {
			given[key] = value
		}
	}
	return given, nil
}

// splitMap reads a map as Flink writes one in an option: key:value,key:'a,b:c'.
func splitMap(text string) (_ connector.Options, ok bool) {
	entries := connector.Options{}
	for _, entry := range splitQuoted(text, ',') {
		pair := splitQuoted(entry, ':')
		if len(pair) < 2 {
			return nil, false
		}
		entries[pair[0]] = strings.Join(pair[1:], ":")
	}
	return entries, true
}

// splitQuoted splits text where sep is outside quotes. A part that is all in
// quotes loses them, and one of each doubled quote inside.
func splitQuoted(text string, sep byte) (parts []string) {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	start, quote := 0, byte(0)
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text), quote == 0 && text[i] == sep:
			part := strings.TrimSpace(text[start:i])
			if n := len(part); n > 1 && strings.Contains(`'"`, part[:1]) && part[n-1] == part[0] {
				part = strings.ReplaceAll(part[1:n-1], part[:1]+part[:1], part[:1])
			}
			parts, start = append(parts, part), i+1
		case text[i] == quote:
			quote = 0
		case quote == 0 && (text[i] == '\'' || text[i] == '"'):
			quote = text[i]
		}
	}
	return parts
}

// invalid returns the error for an option's value without showing it.
func (s *settings) invalid(key string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option '%s%s'", s.prefix, key)
}

func (s *settings) missing(key string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "missing option '%s%s'", s.prefix, key)
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (s *settings) parseURLs(list string) error {
	if strings.TrimSpace(list) == "" {
		return s.missing("url").Hint("Give the URL of the schema registry.")
	}
	for text := range strings.SplitSeq(list, ",") {
		// With a stray '/', '?' or '#' in it, a password would pass for a path.
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || !isHTTP(u) || strings.ContainsAny(text, "?#") || strings.Contains(u.Path, "@") {
			return s.invalid("url").
				Hint("Give URLs such as 'https://host:8081', with commas between them, and any punctuation in a password percent-encoded.")
		}
		user := u.User
		u.User = nil
		s.urls = append(s.urls, server{url: u.String(), user: user})
	}
	return nil
}

func (s *settings) parseProxy() error {
	host, port := proxyHost.Get(s.client), proxyPort.Get(s.client)
	if host == "" && port == "" {
		return nil
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" {
		return s.invalid("properties." + proxyPort.Key).Hint("A proxy needs both a host and a port number.")
	}
	s.proxy = &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	return nil
}

// parseCredentials leaves the user of each server set if it is to be sent.
func (s *settings) parseCredentials() error {
	info, source := userInfo.Get(s.client), basicSource.Get(s.client)
	name, password, hasPassword := strings.Cut(info, ":")
	switch {
	case source == "USER_INFO" && info == "":
		return s.missing("basic-auth.user-info")
	case info != "" && !hasPassword:
		return s.invalid("basic-auth.user-info").Hint("Write it as 'user:password'.")
	}
	basic := false
	for i := range s.urls {
		u := &s.urls[i]
		if info != "" && (source == "USER_INFO" || u.user == nil) {
			u.user = url.UserPassword(name, password)
		}
		if u.user != nil {
			password, _ := u.user.Password()
			basic, s.secrets = true, append(s.secrets, base64.StdEncoding.EncodeToString([]byte(u.user.Username()+":"+password)), password)
		}
	}
	s.secrets = append(s.secrets, token.Get(s.client), clientSecret.Get(s.client))
	switch source := bearerSource.Get(s.client); {
	case basic && (source != "" || token.Get(s.client) != ""):
		return sqlerr.New(sqlerr.InvalidParameterValue, "options '%[1]sbasic-auth.*' and '%[1]sbearer-auth.*' cannot be used together", s.prefix)
	case source == "STATIC_TOKEN" && token.Get(s.client) == "":
		return s.missing("bearer-auth.token")
	case strings.ContainsFunc(token.Get(s.client), unicode.IsControl):
		return s.invalid("bearer-auth.token").Hint("It has a line break or another control character.")
	case source == "OAUTHBEARER":
		return s.checkIssuer()
	case issuer.Get(s.client) != "":
		return s.missing("bearer-auth.credentials-source").Hint("Set it to 'OAUTHBEARER' to get tokens from the issuer.")
	}
	return nil
}

func (s *settings) checkIssuer() error {
	for _, o := range []connector.Option{issuer, clientID, clientSecret} {
		if o.Get(s.client) == "" {
			return s.missing("properties." + o.Key)
		}
	}
	if u, err := url.Parse(issuer.Get(s.client)); err != nil || !isHTTP(u) {
		return s.invalid("properties." + issuer.Key).Hint("Give the URL of the issuer's token endpoint.")
	}
	return nil
}
