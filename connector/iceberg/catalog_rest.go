package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	ice "github.com/apache/iceberg-go"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// restCatalog is a client of Iceberg's REST protocol.
type restCatalog struct {
	t      *table
	client *http.Client

	// mu lets one call run at a time, and guards what follows.
	mu sync.Mutex
	// namespaces is the URL of the catalog's namespaces, once its configuration is known.
	namespaces string
	token      *oauth2.Token
	last       *metadata
}

func checkREST(o connector.Options) error {
	for _, option := range []connector.Option{catalogURI, oauthServer} {
		if u, err := url.Parse(option.Get(o)); option.Get(o) != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return invalid("option '%s' of a rest catalog must be an HTTP or HTTPS URL", option.Key)
		}
	}
	if token.Get(o) != "" && credential.Get(o) != "" {
		return invalid("give only one of 'token' and 'credential'")
	}
	return nil
}

func newRESTCatalog(t *table) catalog {
	return &restCatalog{t: t, client: &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}}
}

func (r *restCatalog) bearer(ctx context.Context) (string, error) {
	o := r.t.Options
	if credential.Get(o) == "" {
		return token.Get(o), nil
	}
	if !r.token.Valid() {
		id, secret, both := strings.Cut(credential.Get(o), ":")
		if !both {
			id, secret = "", id
		}
		exchange := clientcredentials.Config{
			ClientID: id, ClientSecret: secret, Scopes: []string{oauthScope.Get(o)}, AuthStyle: oauth2.AuthStyleInParams,
			TokenURL: cmp.Or(oauthServer.Get(o), under(catalogURI.Get(o), "v1/oauth/tokens")),
		}
		var err error
		r.token, err = exchange.Token(context.WithValue(ctx, oauth2.HTTPClient, r.client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its text may repeat the secret.
			status := refusal.Response.StatusCode
			return "", sqlerr.New(codeOf(status, sqlerr.InvalidAuthorization), "the rest catalog gave no token for 'credential': status %d", status)
		} else if err != nil {
			return "", sqlerr.New(sqlerr.ConnectionFailure, "could not get a token for the rest catalog: %w", err)
		}
	}
	return r.token.AccessToken, nil
}

func codeOf(status int, otherwise sqlerr.Code) sqlerr.Code {
	switch {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return sqlerr.ConnectionFailure
	case status == http.StatusUnauthorized:
		return sqlerr.InvalidAuthorization
	case status == http.StatusForbidden:
		return sqlerr.InsufficientPrivilege
	}
	return otherwise
}

// call gets address, or posts body to it if there is one. The status is 0 if there was no answer.
func (r *restCatalog) call(ctx context.Context, address string, body, answer any) (status int, err error) {
	method, sent := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		if sent, err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(sent))
	if err != nil {
		return 0, invalid("the rest catalog's address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	bearer, err := r.bearer(ctx)
	if err != nil {
		return 0, err
	} else if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	var text []byte
	response, err := r.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(io.LimitReader(response.Body, maxMetadataSize))
	}
	if err != nil {
		return 0, sqlerr.New(sqlerr.ConnectionFailure, "could not reach the rest catalog: %w", err)
	}
	if status = response.StatusCode; status/100 != 2 {
		var refusal struct{ Error struct{ Message string } }
		_ = json.Unmarshal(text, &refusal) // The status alone will do.
		code := codeOf(status, sqlerr.IOError)
		if code == sqlerr.InvalidAuthorization && r.token != nil {
			r.token, code = nil, sqlerr.ConnectionFailure // The next attempt gets another.
		}
		return status, sqlerr.New(code, "the rest catalog answered %s %s with status %d: %s",
			method, request.URL.Path, status, cmp.Or(refusal.Error.Message, http.StatusText(status)))
	}
	if answer == nil {
		return status, nil
	}
	return status, decoding("the answer of the rest catalog", func() error { return json.Unmarshal(text, answer) })
}

// tables returns the URL of the tables of the namespace.
func (r *restCatalog) tables(ctx context.Context) (string, error) {
	if r.namespaces == "" {
		base, query := catalogURI.Get(r.t.Options), ""
		if name := warehouse.Get(r.t.Options); name != "" {
			query = "?warehouse=" + url.QueryEscape(name)
		}
		var config struct{ Defaults, Overrides map[string]string }
		if _, err := r.call(ctx, under(base, "v1/config")+query, nil, &config); err != nil {
			return "", err
		}
		r.namespaces = under(under(base, "v1", cmp.Or(config.Overrides["prefix"], config.Defaults["prefix"])), "namespaces")
	}
	return under(r.namespaces, url.PathEscape(strings.ReplaceAll(r.t.database, ".", "\x1f")), "tables"), nil
}

func (r *restCatalog) load(ctx context.Context) (*metadata, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tables, err := r.tables(ctx)
	if err != nil {
		return nil, err
	}
	var answer struct {
		File     string `json:"metadata-location"`
		Metadata json.RawMessage
	}
	if status, err := r.call(ctx, under(tables, url.PathEscape(r.t.name)), nil, &answer); status == http.StatusNotFound {
		return nil, errNoTable
	} else if err != nil {
		return nil, err
	}
	if r.last == nil || !bytes.Equal(r.last.text, answer.Metadata) {
		m, err := parseMetadata(cmp.Or(answer.File, "the metadata of "+r.t.String()), answer.Metadata)
		if err != nil {
			return nil, err
		}
		r.last = m
	}
	return r.last, nil
}

type message = map[string]any

func (r *restCatalog) create(ctx context.Context, schema *ice.Schema, spec ice.PartitionSpec) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	tables, err := r.tables(ctx)
	if err != nil {
		return err
	}
	request := message{"name": r.t.name, "schema": schema, "partition-spec": spec, "properties": message{"format-version": "2"}}
	status, err := r.call(ctx, tables, request, nil)
	if status == http.StatusNotFound {
		if status, err := r.call(ctx, r.namespaces, message{"namespace": strings.Split(r.t.database, ".")}, nil); err != nil && status != http.StatusConflict {
			return err
		}
		status, err = r.call(ctx, tables, request, nil)
	}
	if status == http.StatusConflict {
		return errConflict
	}
	return err
}

func (r *restCatalog) commit(ctx context.Context, base *metadata, s *snapshot, properties map[string]string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	tables, err := r.tables(ctx)
	if err != nil {
		return err
	}
	updates := []message{
		{"action": "add-snapshot", "snapshot": s},
		{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": s.ID},
	}
	var kept struct {
		Refs map[string]map[string]json.RawMessage
	}
	_ = json.Unmarshal(base.text, &kept) // Without refs there is no retention to keep.
	for _, key := range []string{"min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms"} {
		if value, ok := kept.Refs["main"][key]; ok {
			updates[1][key] = value
		}
	}
	if len(properties) > 0 {
		updates = append(updates, message{"action": "set-properties", "updates": properties})
	}
	status, err := r.call(ctx, under(tables, url.PathEscape(r.t.name)), message{
		"identifier": message{"namespace": strings.Split(r.t.database, "."), "name": r.t.name},
		"updates":    updates,
		"requirements": []message{
			{"type": "assert-table-uuid", "uuid": base.UUID},
			{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": s.Parent},
		},
	}, nil)
	if status == http.StatusConflict {
		return errConflict
	}
	return err
}

func (r *restCatalog) close() { r.client.CloseIdleConnections() }
