package console

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
)

// Under this policy a page runs only our own files, reaches only this server, and cannot turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard decides which requests are answered.
//
// A server with no users trusts whoever is on its machine, and that includes
// any page in a browser there. Such a page can reach us under its own name, by
// pointing that at our address, or under ours. Host shows the first, and Origin
// and Sec-Fetch-Site the second.
type guard struct {
	users *auth.Users
	tls   *tls.Config
	log   *slog.Logger
	// exposed keeps the login even if the users should all go.
	exposed bool
	// listened is the host that was given to listen on, and allowed those of the setting.
	listened string
	allowed  []string
}

func newGuard(cfg Config, encryption *tls.Config, exposed bool) guard {
	g := guard{users: cfg.Users, tls: encryption, log: cfg.Log, exposed: exposed, listened: hostName(cfg.Listen)}
	for name := range strings.SplitSeq(config.HTTPHosts.Get(cfg.Settings), ",") {
		if name = hostName(strings.TrimSpace(name)); name != "" {
			g.allowed = append(g.allowed, name)
		}
	}
	return g
}

// hostName returns a host in lower case, without its port, brackets or last dot.
func hostName(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(address, "[]"), "."))
}

// ours reports whether a host is one that no stranger can point at this server.
func (g guard) ours(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || host != "" && host == g.listened || slices.Contains(g.allowed, host) {
		return true
	}
	if g.tls == nil {
		return false
	}
	certificate, err := g.tls.GetCertificate(nil)
	return err == nil && certificate.Leaf != nil && certificate.Leaf.VerifyHostname(host) == nil
}

// foreign reports whether another site's page has made the request. Following its link to the console is harmless.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			return true
		}
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Header.Get("Sec-Fetch-Dest") != "document" || r.URL.Path != "/"
}

// screen lets through only reading requests that are meant for this server.
func (g guard) screen(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		switch host := hostName(r.Host); {
		case !g.ours(host):
			http.Error(w, fmt.Sprintf("this server is not known as %q; if it should be, add that to %s", host, config.HTTPHosts.Name()), http.StatusMisdirectedRequest)
		case foreign(r):
			http.Error(w, "requests from another origin are refused", http.StatusForbidden)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			h.Set("Allow", "GET, HEAD")
			http.Error(w, "the console is read-only", http.StatusMethodNotAllowed)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// loggedIn asks for the name and password of a SQL user, once there is one.
func (g guard) loggedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if (g.exposed || g.users.Required()) && !g.knows(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="asof", charset="UTF-8"`)
			http.Error(w, "log in with the name and password of a SQL user", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g guard) knows(r *http.Request) bool {
	name, password, given := r.BasicAuth()
	if !given {
		return false
	}
	_, ok := g.users.Check(name, password)
	if !ok {
		g.log.Warn("HTTP login failed", "user", fmt.Sprintf("%.64s", name), "client", r.RemoteAddr)
	}
	return ok
}
