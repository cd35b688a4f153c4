package peers

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	loopback = "127.0.0.1"

	// startTimeout is generous because a JVM starts slowly on a busy machine.
	startTimeout = 5 * time.Minute
	probeTimeout = 5 * time.Second
	probeEvery   = 100 * time.Millisecond
)

// A daemon is a child process that writes to a log file.
type daemon struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// startDaemon starts cmd with its output appended to the file log.
func startDaemon(cmd *exec.Cmd, log string) (*daemon, error) {
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &daemon{cmd: cmd, log: log, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The outcome stays in cmd.ProcessState.
		close(d.exited)
	}()
	return d, nil
}

// await calls probe until it succeeds. If the process exits or time runs out
// first, the error says what was awaited and quotes the end of the log.
func (d *daemon) await(ctx context.Context, what string, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, done := context.WithTimeout(ctx, probeTimeout)
		err := probe(attempt)
		done()
		if err == nil {
			return nil
		}
		select {
		case <-d.exited:
			return fmt.Errorf("waiting for %s: %v\n%s", what, d.cmd.ProcessState, d.tail())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w\n%s", what, ctx.Err(), err, d.tail())
		case <-time.After(probeEvery):
		}
	}
}

// stop sends a signal and waits for the exit. Stopping twice is harmless.
func (d *daemon) stop(signal os.Signal) {
	_ = d.cmd.Process.Signal(signal) // It fails only if the process has gone.
	<-d.exited
}

// tail returns the end of the log.
func (d *daemon) tail() string {
	text, err := os.ReadFile(d.log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-8<<10):])
}

// freePorts returns n distinct loopback ports that were free a moment ago.
func freePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }

// writeProperties writes a Java properties file in dir and returns its path.
func writeProperties(dir, name string, properties map[string]string) (string, error) {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, properties[key])
	}
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, []byte(text.String()), 0o644)
}

// javaCommand returns the command for a JVM. args are its further options, the
// main class and that class's arguments. Remote JMX is never switched on.
func javaCommand(ctx context.Context, classPath string, args ...string) (*exec.Cmd, error) {
	java, err := jdkTool("java")
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, java, append([]string{
		"-cp", classPath,
		"-Djava.net.preferIPv4Stack=true",
		"-Duser.timezone=UTC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
	}, args...)...), nil
}

// quickStart makes a JVM that is not measured start sooner, at some cost in speed.
const quickStart = "-XX:TieredStopAtLevel=1"
