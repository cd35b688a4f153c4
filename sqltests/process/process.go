package process

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience ends a wait that hangs, so that the test fails with the process's output.
const patience = 2 * time.Minute

// Process is a running or finished asof. Methods that wait fail the test, and
// so belong on its goroutine.
type Process struct {
	// Addr is where a process from Serve or Broker listens.
	Addr string
	// TempDir is the process's own TMPDIR.
	TempDir string

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr capture
	exited         chan struct{}
}

// Start runs asof with dir as its working directory. At the end of the test it
// is killed if it still runs, and its output is logged if the test has failed.
func Start(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	p := &Process{TempDir: t.TempDir(), t: t, cmd: exec.Command(Binary(t), args...), exited: make(chan struct{})}
	p.stdout.grew, p.stderr.grew = make(chan struct{}, 1), make(chan struct{}, 1)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.stdout, &p.stderr
	p.cmd.Env = append(withoutAWS(os.Environ()), "TMPDIR="+p.TempDir)
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Wait reads the status from ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("asof %s\nstdout:\n%s\nstderr:\n%s", strings.Join(args, " "), p.Stdout(), p.Stderr())
		}
	})
	return p
}

// withoutAWS returns an environment in which the binary reaches no S3 server
// and has no credentials but those that a test gives it. The endpoint that it
// falls back on is no HTTP URL, so a request to it is never sent.
func withoutAWS(environment []string) []string {
	return append(slices.DeleteFunc(environment, func(variable string) bool { return strings.HasPrefix(variable, "AWS_") }),
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=none://127.0.0.1",
		"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

// Run is Start, and then Wait for the given exit status.
func Run(t testing.TB, status int, dir string, args ...string) *Process {
	t.Helper()
	p := Start(t, dir, args...)
	require.Equal(t, status, p.Wait(), "exit status of asof %s", strings.Join(args, " "))
	return p
}

// Serve starts a server on a free port and waits until it is ready. Its data
// directory and file root are in dir unless args say otherwise.
func Serve(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	return listen(t, dir, "serve", args)
}

// Broker starts a Kafka broker on a free port and waits until it is ready.
func Broker(t testing.TB) *Process {
	t.Helper()
	return listen(t, t.TempDir(), "broker", nil)
}

func listen(t testing.TB, dir, command string, args []string) *Process {
	t.Helper()
	p := Start(t, dir, append([]string{command, "--listen", "127.0.0.1:0"}, args...)...)
	p.Addr = p.AwaitStdout(`(?m)^listening on (\S+)\n`)[1]
	return p
}

// Console returns the URL of the HTTP side of a process from Serve.
func (p *Process) Console() string {
	p.t.Helper()
	return p.AwaitStdout(`(?m)^console at (\S+)\n`)[1]
}

// Pid returns the id of the process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// AwaitStdout waits until standard output matches, and returns the match and its groups.
func (p *Process) AwaitStdout(pattern string) []string {
	p.t.Helper()
	return p.await(&p.stdout, pattern)
}

// AwaitStderr is AwaitStdout for standard error.
func (p *Process) AwaitStderr(pattern string) []string {
	p.t.Helper()
	return p.await(&p.stderr, pattern)
}

func (p *Process) await(c *capture, pattern string) []string {
	p.t.Helper()
	re, timeout := regexp.MustCompile(pattern), time.After(patience)
	for exited := false; ; {
		if match := re.FindStringSubmatch(c.String()); match != nil {
			return match
		}
		if exited {
			p.t.Fatalf("asof ended (%s) without printing %s", p.cmd.ProcessState, pattern)
		}
		select {
		case <-c.grew:
		case <-p.exited:
			exited = true
		case <-timeout:
			p.t.Fatalf("asof has not printed %s in %s", pattern, patience)
		}
	}
}

// Signal sends a signal, such as SIGSTOP or SIGCONT, and does not wait for its effect.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Wait returns the exit status, which is -1 if a signal killed the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		// Go prints the stack of every goroutine on SIGQUIT.
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		select {
		case <-p.exited:
		case <-time.After(10 * time.Second):
		}
		p.t.Fatalf("asof has not ended in %s", patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Terminate sends SIGTERM and requires a clean exit.
func (p *Process) Terminate() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.Wait(), "exit status after SIGTERM")
}

// Kill sends SIGKILL, unless the process has ended, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// capture collects a stream, and wakes the one goroutine that waits for more.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.grew <- struct{}{}:
	default:
	}
	return c.text.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}
