package registry

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/asofdb/asof/sql/sqlerr"
)

// maxAnswer is far more bytes than a registry takes in one schema.
const maxAnswer = 32 << 20

// connect reads the key stores, and returns a client for each URL.
func (s *settings) connect() ([]*sr.Client, error) {
	config, err := s.tls.Load(s.env)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "cannot reach the schema registry: %v", err).Hint("%s", sqlerr.From(err).HintText)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	if s.proxy != nil {
		transport.Proxy = http.ProxyURL(s.proxy)
	}
	client := &http.Client{Transport: bounded{transport}}
	bearer := &bearer{settings: s, client: client}
	var servers []*sr.Client
	for _, u := range s.urls {
		opts := []sr.ClientOpt{sr.URLs(u.url), sr.HTTPClient(client), sr.UserAgent("asof"), sr.PreReq(bearer.authorize)}
		if u.user != nil {
			password, _ := u.user.Password()
			opts = append(opts, sr.BasicAuth(u.user.Username(), password))
		}
		server, err := sr.NewClient(opts...)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// bounded cuts off an answer at maxAnswer.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

// bearer gives requests their token, if there is to be one.
type bearer struct {
	settings *settings
	client   *http.Client
	issued   atomic.Pointer[oauth2.Token]
}

func (b *bearer) authorize(request *http.Request) error {
	opts := b.settings.client
	for header, value := range map[string]string{"target-sr-cluster": cluster.Get(opts), "Confluent-Identity-Pool-Id": identityPool.Get(opts)} {
		if value != "" {
			request.Header.Set(header, value)
		}
	}
	value := token.Get(opts)
	if bearerSource.Get(opts) == "OAUTHBEARER" {
		issued, err := b.issue(request.Context())
		if err != nil {
			return err
		}
		value = issued.AccessToken
	}
	if value != "" {
		request.Header.Set("Authorization", "Bearer "+value)
	}
	return nil
}

// issue keeps a token only if it says how long it lasts.
func (b *bearer) issue(ctx context.Context) (*oauth2.Token, error) {
	if issued := b.issued.Load(); issued.Valid() && !issued.Expiry.IsZero() {
		return issued, nil
	}
	opts := b.settings.client
	config := clientcredentials.Config{
		TokenURL: issuer.Get(opts), ClientID: clientID.Get(opts), ClientSecret: clientSecret.Get(opts), Scopes: strings.Fields(scope.Get(opts)),
	}
	issued, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, b.client))
	b.issued.Store(issued)
	return issued, err
}
