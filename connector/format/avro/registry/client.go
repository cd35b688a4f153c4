// Package registry talks to a schema registry that has Confluent's API.
//
// Its errors are of three sorts. An outage is sqlerr.Transient. Refused
// credentials, a refused schema and a URL that is no registry's are
// sqlerr.NeedsPerson. Any other is the fault of the record that named the id.
// None holds a credential.
package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// Patience bounds one call of Fetch or Register.
	Patience = 5 * time.Second
	// rest is how long a failure is given to later callers in place of a new try.
	rest = time.Second
	// maxReferences bounds the schemas that one schema may draw on.
	maxReferences = 1000
)

// ID is how a record names its schema: byte 0 and a 4-byte number, or byte 1
// and a 16-byte GUID.
type ID [17]byte

func (id ID) isGUID() bool  { return id[0] == 1 }
func (id ID) number() int32 { return int32(binary.BigEndian.Uint32(id[1:])) }

func (id ID) String() string {
	if id.isGUID() {
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[1:5], id[5:7], id[7:9], id[9:11], id[11:])
	}
	return fmt.Sprint(id.number())
}

// Client is safe for concurrent use. It keeps no connection open between
// calls, so it needs no closing.
type Client struct {
	settings *settings
	servers  func() ([]*sr.Client, error) // one for each of settings.urls
	current  atomic.Int32                 // the server that answered last

	mu       sync.Mutex
	failure  error
	failedAt time.Time
}

// New checks the options, which are among Options, and does no I/O. Its errors
// put prefix before an option's key.
func New(opts connector.Options, prefix string, env connector.Env) (*Client, error) {
	s, err := parseSettings(opts, prefix, env)
	if err != nil {
		return nil, err
	}
	return &Client{settings: s, servers: sync.OnceValues(s.connect)}, nil
}

// Fetch returns the text of a schema, after those that it refers to, each of
// which follows its own references.
func (c *Client) Fetch(id ID) (texts []string, err error) {
	if !id.isGUID() && id.number() < 0 {
		return nil, c.unknown(id)
	}
	var schema sr.Schema
	err = c.call("fetch schema "+id.String(), func(ctx context.Context, server *sr.Client) (err error) {
		if schema, err = lookUp(ctx, server, id); isNotFound(err) {
			return c.unknown(id)
		} else if err != nil {
			return err
		}
		if schema.Type != sr.TypeAvro {
			return sqlerr.New(sqlerr.DataException, "schema %s is %s, not Avro", id, schema.Type)
		}
		// A schema may go on referring to a version that has been soft-deleted.
		texts, err = appendSchema(sr.WithParams(ctx, sr.ShowDeleted), server, nil, schema, map[sr.SchemaReference]bool{})
		return err
	})
	return texts, err
}

func lookUp(ctx context.Context, server *sr.Client, id ID) (sr.Schema, error) {
	if !id.isGUID() {
		return server.SchemaByID(ctx, int(id.number()))
	}
	found, err := server.SchemaByGUID(ctx, id.String())
	if status(err) == http.StatusNotFound && !isNotFound(err) {
		// Either the URL is wrong, or the registry is from before GUIDs and so knows none.
		if _, err = server.SchemaByID(ctx, 1); err == nil {
			err = &sr.ResponseError{StatusCode: http.StatusNotFound, ErrorCode: sr.ErrSchemaNotFound.Code}
		}
	}
	return found.Schema, err
}

func appendSchema(ctx context.Context, server *sr.Client, texts []string, s sr.Schema, met map[sr.SchemaReference]bool) ([]string, error) {
	if s.Schema == "" {
		return nil, errNoSchema
	}
	for _, ref := range s.References {
		if ref.Name = ""; met[ref] {
			continue
		}
		if met[ref] = true; len(met) > maxReferences {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the schema refers to more than %d others", maxReferences)
		}
		found, err := server.SchemaByVersion(ctx, ref.Subject, ref.Version)
		if err != nil {
			return nil, fmt.Errorf("version %d of subject %q, to which it refers: %w", ref.Version, ref.Subject, err)
		}
		if texts, err = appendSchema(ctx, server, texts, found.Schema, met); err != nil {
			return nil, err
		}
	}
	return append(texts, s.Schema), nil
}

// Register returns the number of a schema under a subject, and adds it if it
// is new and the options allow that.
func (c *Client) Register(subject, text string) (number uint32, err error) {
	what := fmt.Sprintf("register a schema under subject %q", subject)
	if !c.settings.register {
		what = fmt.Sprintf("find the table's schema under subject %q", subject)
	}
	err = c.call(what, func(ctx context.Context, server *sr.Client) (err error) {
		var found sr.SubjectSchema
		if c.settings.register {
			found.ID, err = server.RegisterSchema(ctx, subject, sr.Schema{Schema: text}, -1, -1)
		}
		// Credentials that may only read can still use a schema that is there.
		if !c.settings.register || status(err) == http.StatusForbidden {
			var missing error
			if found, missing = server.LookupSchema(ctx, subject, sr.Schema{Schema: text}); missing == nil || err == nil {
				err = missing
			}
		}
		if number = uint32(found.ID); err == nil && found.ID <= 0 {
			return errNoSchema
		}
		return err
	})
	return number, err
}

// call tries the servers in turn until one gives an answer that is no outage.
func (c *Client) call(what string, try func(context.Context, *sr.Client) error) error {
	if err := c.recentFailure(); err != nil {
		return err
	}
	servers, err := c.servers()
	if err != nil {
		return err
	}
	first := int(c.current.Load())
	for n := range servers {
		at := (first + n) % len(servers)
		ctx, cancel := context.WithTimeout(context.Background(), Patience/time.Duration(len(servers)))
		err = c.settings.explain(try(ctx, servers[at]), what, c.settings.urls[at].url)
		cancel()
		if !sqlerr.Transient(err) {
			c.current.Store(int32(at))
			break
		}
	}
	if sqlerr.Transient(err) || sqlerr.NeedsPerson(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.failure, c.failedAt = err, time.Now()
	}
	return err
}

func (c *Client) recentFailure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.failedAt) < rest {
		return c.failure
	}
	return nil
}

func (c *Client) unknown(id ID) error {
	return sqlerr.New(sqlerr.UndefinedObject, "the schema registry does not know schema %s", id).
		Hint("Check that '%surl' names the registry that the topic's producers use.", c.settings.prefix)
}

var errNoSchema = errors.New("its answer has no schema")
