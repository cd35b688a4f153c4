package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// record is how an object is stored: as the statement that made it, which is
// planned again whenever the engine opens.
type record struct {
	id   uint64
	kind ast.ObjectKind
	name string
	text string
	// streams is kept by secretFreeCatalog.
	streams map[string]types.Stream
	asked
}

// asked is what the user has asked of a job besides its query. It is replaced, never changed.
type asked struct {
	// settings are those that the job's session had changed.
	settings map[string]string
	wish     wish
	// skips are the records that RESUME JOB ... SKIP RECORD has passed over.
	skips []exec.Place
	// purged is the number of the last dead letter that is deleted.
	purged uint64
}

// wish is what the user last asked of a job. The numbers are stored.
type wish uint8

const (
	toRun   wish = 0
	toPause wish = 1
	toStop  wish = 2
)

const (
	objectPrefix = "object/"
	recordFormat = 1
)

// storedKinds gives each kind of object its stored number.
var storedKinds = []ast.ObjectKind{ast.Table, ast.MaterializedView, ast.Job, ast.View}

func (r record) key() string { return fmt.Sprint(objectPrefix, r.id) }

func (r record) encode() []byte {
	var e codec.Encoder
	e.Uint(recordFormat)
	e.Uint(r.id)
	e.Count(slices.Index(storedKinds, r.kind))
	e.Text(r.name)
	e.Text(r.text)
	e.Uint(uint64(r.wish))
	e.Count(len(r.settings))
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		e.Text(key)
		e.Text(r.settings[key])
	}
	e.Count(len(r.skips))
	for _, place := range r.skips {
		e.Text(place.Scan)
		e.Text(place.Position)
	}
	e.Uint(r.purged)
	e.Count(len(r.streams))
	for _, key := range slices.Sorted(maps.Keys(r.streams)) {
		e.Text(key)
		e.Uint(uint64(r.streams[key]))
	}
	return e.Data
}

func decodeRecord(key string, data []byte) (record, error) {
	d := codec.NewDecoder("the catalog's record "+key, data)
	d.Version(recordFormat)
	r := record{id: d.Uint(), streams: map[string]types.Stream{}, asked: asked{settings: map[string]string{}}}
	if kind := d.Uint(); kind < uint64(len(storedKinds)) {
		r.kind = storedKinds[kind]
	} else {
		d.Fail("it is of an unknown kind")
	}
	r.name, r.text = d.Text(), d.Text()
	if r.wish = wish(min(d.Uint(), 255)); r.wish > toStop {
		d.Fail("it is in an unknown state")
	}
	for range d.Count() {
		key := d.Text()
		r.settings[key] = d.Text()
	}
	for range d.Count() {
		r.skips = append(r.skips, exec.Place{Scan: d.Text(), Position: d.Text()})
	}
	r.purged = d.Uint()
	for range d.Count() {
		key := d.Text()
		if r.streams[key] = types.Stream(min(d.Uint(), 255)); r.streams[key] > types.Truncating {
			d.Fail("it reads an unknown kind of stream")
		}
	}
	return r, d.Finish()
}

// load rebuilds the catalog from its records.
func (e *Engine) load() error {
	stored, err := e.tables.Records()
	if err != nil {
		return err
	}
	var records []record
	for key, data := range stored {
		if strings.HasPrefix(key, objectPrefix) {
			r, err := decodeRecord(key, data)
			if err != nil {
				return err
			}
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.id, b.id) })

	// What was accepted once opens under any limits and file root. Those apply
	// when a job runs, and then fail only that job.
	c, env := &catalog{everWritten: len(stored) > 0, secrets: e.secrets, restoring: true}, e.catalog.Load().env
	c.env = env
	c.env.FileRoot, c.env.Private = "", nil
	for _, r := range records {
		o, err := e.loadObject(c, r)
		if err != nil {
			return fmt.Errorf("cannot restore %s %q: %w", strings.ToLower(r.kind.String()), r.name, err)
		}
		c = c.after(change{add: []*object{o}})
	}
	c.env, c.restoring = env, false
	e.catalog.Store(c)
	return nil
}

func (e *Engine) loadObject(c *catalog, r record) (*object, error) {
	statements, err := sql.Parse(r.text, sql.Limits{})
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, fmt.Errorf("its definition has %d statements", len(statements))
	}
	settings, err := e.jobSettings(r)
	if err != nil {
		return nil, err
	}
	o := &object{record: r}
	_, err = e.define(o, planner.Planner{Catalog: c, Natives: e.NewSession().postgresCatalog(c)}, c, statements[0].AST, settings)
	if o.stored != nil {
		o.stored.ID = r.id
	}
	return o, err
}

// jobSettings returns the server's settings with a job's own on top.
func (e *Engine) jobSettings(r record) (*config.Settings, error) {
	settings := e.config.Settings.Clone()
	for key, value := range r.settings {
		if _, err := settings.Set(key, value, config.InSession); err != nil {
			return nil, err
		}
	}
	return settings, nil
}
