package enrich

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// Usage is what an engine's process used to run the job.
type Usage struct {
	Wall, CPU time.Duration
	// PeakBytes is the peak of resident memory.
	PeakBytes int64
	// Latency is set by a paced run, in place of the others.
	Latency Latency
}

// An Engine runs a script to its end, with its own files in the empty directory dir.
type Engine func(ctx context.Context, script, dir string) (Usage, error)

// Checkpointing returns the engine with another interval between checkpoints than the script's.
func (e Engine) Checkpointing(interval time.Duration) Engine {
	return func(ctx context.Context, script, dir string) (Usage, error) {
		before, rest, _ := strings.Cut(script, setInterval)
		_, after, _ := strings.Cut(rest, ";")
		return e(ctx, fmt.Sprintf("%s%s'%d ms';%s", before, setInterval, interval.Milliseconds(), after), dir)
	}
}

// Asof is the engine of an asof binary, with further flags for its run command.
func Asof(binary string, flags ...string) Engine {
	return func(ctx context.Context, script, dir string) (Usage, error) {
		file := filepath.Join(dir, "enrich.sql")
		if err := os.WriteFile(file, []byte(script), 0o644); err != nil {
			return Usage{}, err
		}
		return timed(ctx, binary, append([]string{"run", file, "--data-dir", filepath.Join(dir, "data")}, flags...)...)
	}
}

// timed measures the whole of a process. When ctx ends the process is
// interrupted, and if it then exits cleanly the error is that of ctx.
func timed(ctx context.Context, binary string, args ...string) (Usage, error) {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	forgetPeak()
	began := time.Now()
	printed, err := cmd.CombinedOutput()
	wall := time.Since(began)
	if err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", filepath.Base(binary), err, printed)
	}
	process := cmd.ProcessState
	return Usage{Wall: wall, CPU: process.UserTime() + process.SystemTime(), PeakBytes: PeakBytes(process)}, nil
}

// jvm returns a peer's options for the java command. Huge pages speed up its
// random reads of a large heap, and most systems give them only on request.
func jvm(heap string) []string {
	options := []string{"-Xms" + heap, "-Xmx" + heap, "-XX:+UseParallelGC"}
	if runtime.GOOS == "linux" {
		options = append(options, "-XX:+UseTransparentHugePages")
	}
	return options
}

// forgetPeak lowers this process's peak of memory to what it needs now. On
// Linux a child starts with its parent's peak, which generating data raises.
func forgetPeak() {
	debug.FreeOSMemory()
	if runtime.GOOS == "linux" {
		_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Failing can only overstate a child's peak.
	}
}

// PeakBytes returns the most resident memory that a process has had.
func PeakBytes(process *os.ProcessState) int64 {
	peak := process.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// RunFiles runs the job from file to file, under the empty directory dir, and
// fails unless the output is right.
func (d Data) RunFiles(ctx context.Context, engine Engine, dir string) (Usage, error) {
	if err := d.warm(); err != nil {
		return Usage{}, err
	}
	output := filepath.Join(dir, "output")
	usage, err := engine(ctx, d.FileScript(output), dir)
	if err != nil {
		return Usage{}, err
	}
	return usage, d.CheckFiles(output)
}
