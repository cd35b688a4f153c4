// Package engine holds the catalog, runs statements and looks after jobs.
package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/sql/secret"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// Config says where an engine keeps its data and what it may reach.
type Config struct {
	DataDir string
	// FileRoot bounds the local paths that SQL can name. Empty is no bound.
	FileRoot string
	// Private has more paths that SQL cannot name, such as that of the configuration file.
	Private  []string
	Settings *config.Settings
	// OwnsProcess has Go's collector keep the whole process to state.memory-limit while the engine is open.
	OwnsProcess bool
	// Stdout is where the print connector writes.
	Stdout io.Writer
	Log    *slog.Logger
	// FS is the disk under the data directory, local checkpoints and file sinks.
	// It is the real one unless a test says otherwise.
	FS vfs.FS
	// Memory follows from state.memory-limit unless a test says otherwise.
	Memory *memory.Budget
	// Users, if not nil, is filled by Open and kept up to date.
	Users *auth.Users
	// FirstPassword, if there are no users yet, creates the administrator auth.FirstUser.
	FirstPassword string
	// BeforeJobs, if not nil, is called by Open once the users are known. An error fails Open before any job has run.
	BeforeJobs func() error
}

func (c Config) withDefaults() Config {
	if c.Settings == nil {
		c.Settings = config.Defaults()
	}
	if c.Users == nil {
		c.Users = new(auth.Users)
	}
	if c.FS == nil {
		c.FS = vfs.Default
	}
	if c.Stdout == nil {
		c.Stdout = io.Discard
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	return c
}

// stopTimeout bounds how long Close waits for the jobs' last checkpoints.
const stopTimeout = 30 * time.Second

// Engine is one data directory, open. It is safe for concurrent use.
type Engine struct {
	config  Config
	lock    io.Closer
	storage storage.Storage
	memory  *memory.Budget
	cache   *state.Cache
	tables  *tables.Store
	secrets *secret.Set

	catalog atomic.Pointer[catalog]
	lookups lookupCache
	turns   *exec.Turns
	// ddl is held, by sending on it, to change the catalog or a job's lifecycle.
	ddl     chan struct{}
	stopped atomic.Bool
	// jobsChanged is raised whenever a job changes its state.
	jobsChanged beacon

	compactions chan struct{}
	// alive ends when the engine closes or halts, and its jobs and upkeep with it.
	alive      context.Context
	end        context.CancelCauseFunc
	halted     chan struct{}
	halting    sync.Once
	background sync.WaitGroup
	closing    sync.Once
}

// Open locks a data directory, restores the catalog and the stored tables, and
// has every job go on from its checkpoint in the background.
func Open(ctx context.Context, c Config) (*Engine, error) {
	e := newEngine(c)
	if c.OwnsProcess {
		context.AfterFunc(e.alive, e.memory.Steer())
	}
	if err := e.open(ctx); err != nil {
		return nil, e.secrets.Error(errors.Join(err, e.release()))
	}
	for _, j := range e.catalog.Load().jobs() {
		j.hold()
	}
	for _, j := range e.catalog.Load().jobs() {
		j.start(nil)
	}
	e.background.Go(func() { e.compact(e.alive) })
	e.background.Go(func() { e.watchClaim(e.alive) })
	return e, nil
}

func newEngine(c Config) *Engine {
	e := &Engine{config: c.withDefaults(), ddl: make(chan struct{}, 1), compactions: make(chan struct{}, 1)}
	e.halted, e.secrets = make(chan struct{}), new(secret.Set)
	e.memory = cmp.Or(c.Memory, memory.New(config.MemoryLimit.Get(e.config.Settings)))
	e.turns = exec.NewTurns(runtime.GOMAXPROCS(0))
	e.config.Log = e.secrets.Logger(e.config.Log)
	e.alive, e.end = context.WithCancelCause(context.Background())
	e.catalog.Store(&catalog{env: connectorEnv(e.config), secrets: e.secrets})
	return e
}

func (e *Engine) open(ctx context.Context) (err error) {
	dir := e.config.DataDir
	if err := e.config.FS.MkdirAll(dir, 0o750); err != nil {
		return sqlerr.New(checkpoint.IOCode(err), "cannot make the data directory: %w", err)
	}
	if e.lock, err = e.config.FS.Lock(filepath.Join(dir, "LOCK")); err != nil {
		if !isLockConflict(err) {
			return sqlerr.New(checkpoint.IOCode(err), "cannot use the data directory: %w", err)
		}
		return sqlerr.New(sqlerr.ObjectInUse, "the data directory %s is in use by another process: %w", dir, err).
			Hint("Stop that process, or give this one another --data-dir.")
	}
	if err := e.config.FS.RemoveAll(e.workDir("")); err != nil {
		return sqlerr.New(checkpoint.IOCode(err), "cannot clear the data directory's cache: %w", err)
	}
	if e.storage, err = storage.Open(e.checkpointDir(), e.storageOptions()); err != nil {
		return err
	}
	e.cache = state.NewCache(e.memory.BlockCache())
	if e.tables, err = tables.Open(ctx, e.seriesConfig(checkpoint.TablesName, e.config.Settings, e.config.Log)); err != nil {
		return err
	}
	if err := e.load(); err != nil {
		return err
	}
	if err := e.removeOrphans(ctx); err != nil {
		return err
	}
	if err := e.loadUsers(ctx); err != nil || e.config.BeforeJobs == nil {
		return err
	}
	return e.config.BeforeJobs()
}

// isLockConflict tells a lock that is taken from a file that cannot be opened,
// which some systems report with the same number.
func isLockConflict(err error) bool {
	var path *os.PathError
	return !errors.As(err, &path)
}

func (e *Engine) checkpointDir() string {
	return e.place(config.CheckpointDir.Get(e.config.Settings), "checkpoints")
}

// place returns a location, or if that is empty a folder in the data directory.
// A local one is made absolute, since it is shown to clients.
func (e *Engine) place(location, folder string) string {
	if location == "" {
		location = filepath.Join(e.config.DataDir, folder)
	}
	if path, local := storage.IsLocal(location); local && e.config.FS == vfs.Default {
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
	}
	return location
}

func (e *Engine) storageOptions() storage.Options {
	options := checkpoint.StorageOptions(e.config.Settings)
	options.FS = e.config.FS
	return options
}

// workDir returns a place for state that can be rebuilt from the checkpoints.
func (e *Engine) workDir(name string) string {
	return filepath.Join(e.config.DataDir, "state-cache", filepath.FromSlash(name))
}

func (e *Engine) seriesConfig(name string, s *config.Settings, log *slog.Logger) checkpoint.Config {
	return checkpoint.Config{
		Storage: e.storage, Name: name, WorkDir: e.workDir(name), Log: log,
		State:    state.Options{FS: e.config.FS, Cache: e.cache, Memory: e.memory, Log: log},
		Settings: s, StorageOptions: e.storageOptions(), BackupDir: filepath.Join(e.config.DataDir, "local-backup"),
	}
}

// lockDDL waits for its turn to change the catalog.
func (e *Engine) lockDDL(ctx context.Context) (unlock func(), err error) {
	select {
	case e.ddl <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	unlock = func() { <-e.ddl }
	if e.stopped.Load() {
		unlock()
		return nil, cmp.Or(e.Err(), error(errShuttingDown))
	}
	return unlock, nil
}

var errShuttingDown = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// Wait returns once every job has finished or is paused or stopped, or with the error of one that has failed.
func (e *Engine) Wait(ctx context.Context) error {
	for {
		changed, finished := e.jobsChanged.wait(), true
		for _, j := range e.catalog.Load().jobs() {
			now := j.now()
			if now.state == failed {
				return j.failure(now)
			}
			finished = finished && (now.state == ended || now.state == paused || now.state == stopped)
		}
		if err := e.Err(); err != nil {
			return err
		}
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-e.halted:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Stop stops every job after a last checkpoint, or when ctx ends, without one.
// Tables and views can still be read.
func (e *Engine) Stop(ctx context.Context) error {
	e.stopped.Store(true)
	e.ddl <- struct{}{}
	defer func() { <-e.ddl }()
	jobs := e.catalog.Load().jobs()
	errs := make([]error, len(jobs))
	var all sync.WaitGroup
	for i, j := range jobs {
		all.Go(func() { errs[i] = j.stop(ctx) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// Dismantle stops the jobs for good, and removes what they have made outside,
// such as replication slots. It is for a data directory that is about to be deleted.
func (e *Engine) Dismantle(ctx context.Context) error {
	errs := []error{e.Stop(ctx)}
	for _, j := range e.catalog.Load().jobs() {
		errs = append(errs, j.dismantle(ctx, nil))
	}
	return e.secrets.Error(errors.Join(errs...))
}

// Close stops the jobs and releases the data directory. No statement may be running.
func (e *Engine) Close() (err error) {
	e.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		err = e.Stop(ctx)
		e.end(nil)
		e.background.Wait()
		for _, j := range e.catalog.Load().jobs() {
			j.closeSeries()
		}
		err = errors.Join(err, e.release())
	})
	return err
}

func (e *Engine) release() (err error) {
	e.end(nil)
	if e.tables != nil {
		err = e.tables.Close()
	}
	if e.cache != nil {
		e.cache.Close()
	}
	if e.lock != nil {
		err = errors.Join(err, e.lock.Close())
	}
	if err != nil {
		return sqlerr.New(checkpoint.IOCode(err), "cannot release the data directory: %w", err)
	}
	return nil
}
