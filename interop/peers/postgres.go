package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Postgres is a server that is ready for logical replication and remembers
// commit times. The superuser postgres needs no password.
type Postgres struct {
	port int
	dir  string
	// settings are given to the server after its own, as name=value.
	settings []string
	daemon   *daemon
}

// StartPostgres starts an empty server, with any further settings as name=value.
// The caller must call Stop.
//
// Postgres refuses to run as root, so root runs it as nobody. That user cannot
// enter a test's directories, so the server gets a temporary one of its own.
func StartPostgres(ctx context.Context, settings ...string) (_ *Postgres, err error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "asof-postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{port: ports[0], dir: dir, settings: settings}
	defer func() {
		if err != nil {
			p.Stop()
		}
	}()
	initdb, err := p.command(ctx, "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return nil, err
	}
	if _, err := output(initdb); err != nil {
		return nil, err
	}
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Start starts the server again after Shutdown or Crash, on the same port.
func (p *Postgres) Start(ctx context.Context) error {
	args := []string{
		"--listen_addresses=" + loopback, "--port=" + strconv.Itoa(p.port), "--unix_socket_directories=",
		"--wal_level=logical", "--track_commit_timestamp=on", "--timezone=UTC", "--fsync=off",
		"--max_wal_senders=40", "--max_replication_slots=40",
	}
	for _, setting := range p.settings {
		args = append(args, "--"+setting)
	}
	server, err := p.command(context.WithoutCancel(ctx), "postgres", args...)
	if err != nil {
		return err
	}
	if p.daemon, err = startDaemon(server, filepath.Join(p.dir, "postgres.log")); err != nil {
		return err
	}
	return p.daemon.await(ctx, "Postgres to start", func(ctx context.Context) error {
		conn, err := p.Connect(ctx)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

// Shutdown is Postgres's fast shutdown, which waits for its replication clients. It keeps the data.
func (p *Postgres) Shutdown(ctx context.Context) error {
	if err := p.daemon.cmd.Process.Signal(syscall.SIGINT); err != nil {
		return err
	}
	select {
	case <-p.daemon.exited:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for Postgres to shut down: %w\n%s", ctx.Err(), p.daemon.tail())
	}
}

// Crash ends the server without a checkpoint, so that its next start replays the log.
func (p *Postgres) Crash() { p.daemon.stop(syscall.SIGQUIT) }

// WriteFile puts a file such as pg_hba.conf or server.key in the data directory, as the server's user.
func (p *Postgres) WriteFile(name, content string) error {
	path := filepath.Join(p.dir, "data", name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	dir, err := os.Stat(p.dir)
	if err != nil {
		return err
	}
	owner := dir.Sys().(*syscall.Stat_t)
	return os.Chown(path, int(owner.Uid), int(owner.Gid))
}

// Port returns the port of Addr.
func (p *Postgres) Port() int { return p.port }

// Addr returns the server's host and port.
func (p *Postgres) Addr() string { return address(p.port) }

// Connect opens a connection to the database postgres.
func (p *Postgres) Connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.Connect(ctx, "postgres://postgres@"+p.Addr()+"/postgres?sslmode=disable")
}

// Stop ends the server at once and removes its data.
func (p *Postgres) Stop() {
	if p.daemon != nil {
		p.daemon.stop(syscall.SIGQUIT)
	}
	_ = os.RemoveAll(p.dir) // What is left lies in the temporary directory.
}

// command returns a server program that acts on the data directory, as a user
// other than root who owns that directory.
func (p *Postgres) command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	path, err := PostgresTool(program)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, append([]string{"-D", filepath.Join(p.dir, "data")}, args...)...)
	cmd.Dir = p.dir
	if os.Geteuid() != 0 {
		return cmd, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var uid, gid int
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &uid, &gid); err != nil {
		return nil, fmt.Errorf("reading the ids of user nobody: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	return cmd, os.Chown(p.dir, uid, gid)
}

// PostgresTool finds a Postgres program, such as psql: where Debian keeps
// them, or else on the PATH.
func PostgresTool(name string) (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1], nil
	}
	return lookPath(name, "postgresql", "postgresql")
}
