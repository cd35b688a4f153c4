package postgres

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const defaultTimeout = 10 * time.Second

// badURL quotes no part of the URL, which may hold a password anywhere.
func badURL(reason string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option '%s': %s", optURL.Key, reason).
		Hint("Write jdbc:postgresql://host:port/database, and give the user in '%s' and '%s'.", optUser.Key, optPassword.Key)
}

// jdbcServer reads a URL of the Postgres JDBC driver. It returns a notice for
// each parameter that has no effect.
func jdbcServer(opts connector.Options, env connector.Env) (s *server, notices []string, err error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(optURL.Get(opts)), "jdbc:postgresql://")
	if !ok {
		return nil, nil, badURL("it does not start with jdbc:postgresql://, and only Postgres is supported")
	}
	rest, query, _ := strings.Cut(rest, "?")
	if strings.Contains(rest, "@") {
		return nil, nil, badURL("it has a user before its host")
	}
	hosts, database, _ := strings.Cut(rest, "/")
	s = &server{user: optUser.Get(opts), password: optPassword.Get(opts), timeout: defaultTimeout, env: env}
	for address := range strings.SplitSeq(hosts, ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), optPort.Default
		}
		if !validHost(host) || !validPort(port) {
			return nil, nil, badURL("its host or port is malformed")
		}
		s.addresses = append(s.addresses, net.JoinHostPort(host, port))
	}
	if s.database, err = url.QueryUnescape(database); err != nil {
		return nil, nil, badURL("its database has a malformed % escape")
	}
	if notices, err = s.takeParameters(query); err != nil {
		return nil, nil, err
	}
	if s.user == "" {
		return nil, nil, requireOptions(opts, optUser)
	}
	s.database = cmp.Or(s.database, s.user)
	return s, notices, s.check()
}

var serverTypes = map[string]string{
	"any": "any", "primary": "primary", "master": "primary", "secondary": "standby", "slave": "standby",
	"preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
}

// takeParameters applies what follows the ? of a URL. As in the driver, it wins over the options.
func (s *server) takeParameters(query string) (notices []string, err error) {
	texts := map[string]*string{
		"user": &s.user, "password": &s.password, "currentSchema": &s.searchPath, "ApplicationName": &s.application, "options": &s.options,
		"sslmode": &s.sslMode, "sslrootcert": &s.sslRoot, "sslcert": &s.sslCert, "sslkey": &s.sslKey, "sslpassword": &s.sslPassword,
	}
	implied, afterSecret := "prefer", false
	for parameter := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(parameter, "=")
		if value, err = url.QueryUnescape(value); err != nil {
			return nil, badURL("a parameter has a malformed % escape")
		}
		switch text := texts[key]; {
		case key == "":
		case text != nil:
			*text = value
		case key == "ssl":
			if !strings.EqualFold(value, "false") {
				implied = "verify-full"
			}
		case key == "connectTimeout":
			seconds, err := strconv.ParseUint(value, 10, 16)
			if err != nil {
				return nil, badURL("connectTimeout is not a number of seconds")
			}
			s.timeout = cmp.Or(time.Duration(seconds)*time.Second, 24*time.Hour)
		case key == "targetServerType":
			if s.role = serverTypes[value]; s.role == "" {
				return nil, badURL("targetServerType is not any, primary, secondary or preferSecondary")
			}
		case afterSecret:
			// This may be the rest of a password whose & was not escaped.
			notices = append(notices, fmt.Sprintf("a parameter after the password in option '%s' has no effect: it is unknown, or tunes the Java driver", optURL.Key))
		default:
			notices = append(notices, fmt.Sprintf("parameter %q in option '%s' has no effect: it is unknown, or tunes the Java driver", key, optURL.Key))
		}
		afterSecret = afterSecret || strings.HasSuffix(key, "password")
	}
	if s.sslMode = strings.ToLower(cmp.Or(s.sslMode, implied)); !slices.Contains(sslModes, s.sslMode) {
		return nil, badURL("sslmode is unknown").Hint("The choices are: %s.", strings.Join(sslModes, ", "))
	}
	return slices.Compact(notices), nil
}
