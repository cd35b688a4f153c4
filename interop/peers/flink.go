package peers

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// FlinkJob is a SQL script for Flink, which runs it in one process.
type FlinkJob struct {
	// Script is the statements, each ending its last line with a semicolon.
	// The last one is a bounded INSERT.
	Script string
	// Settings are Flink's configuration keys.
	Settings map[string]string
	// JVM holds options for the java command.
	JVM []string
}

// FlinkRun is what a finished job used.
type FlinkRun struct {
	// Wall and CPU count from when Flink accepted the planned job.
	Wall, CPU time.Duration
	// Process describes the whole life of the JVM.
	Process *os.ProcessState
}

var jobLine = regexp.MustCompile(`(?m)^job \d+ \d+$`)

// RunFlink runs a job to its end, with its log, checkpoints and scratch files
// in dir. A job that fails is not restarted.
func RunFlink(ctx context.Context, dir string, job FlinkJob) (FlinkRun, error) {
	path, err := compiled(ctx, "flink.xml", "RunScript.java")
	if err != nil {
		return FlinkRun{}, err
	}
	script := filepath.Join(dir, "flink.sql")
	if err := os.WriteFile(script, []byte(job.Script), 0o644); err != nil {
		return FlinkRun{}, err
	}
	settings := map[string]string{
		"jobmanager.rpc.address":      loopback,
		"jobmanager.rpc.port":         "0",
		"jobmanager.bind-host":        loopback, // The blob server's too.
		"taskmanager.host":            loopback,
		"taskmanager.bind-host":       loopback,
		"rest.address":                loopback,
		"rest.bind-address":           loopback,
		"rest.bind-port":              "0",
		"restart-strategy.type":       "none",
		"execution.checkpointing.dir": "file://" + filepath.Join(dir, "checkpoints"),
	}
	maps.Copy(settings, job.Settings)

	args := []string{
		"-Djava.io.tmpdir=" + dir,
		"--add-opens=java.base/java.lang=ALL-UNNAMED",
		"--add-opens=java.base/java.nio=ALL-UNNAMED",
		"--add-opens=java.base/java.util=ALL-UNNAMED",
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
	}
	args = append(append(args, job.JVM...), "RunScript", script)
	for key, value := range settings {
		args = append(args, key+"="+value)
	}
	cmd, err := javaCommand(ctx, path, args...)
	if err != nil {
		return FlinkRun{}, err
	}
	flink, err := startDaemon(cmd, filepath.Join(dir, "flink.log"))
	if err != nil {
		return FlinkRun{}, err
	}
	<-flink.exited

	run := FlinkRun{Process: cmd.ProcessState}
	log := flink.tail()
	if _, err := fmt.Sscanf(jobLine.FindString(log), "job %d %d", &run.Wall, &run.CPU); err != nil || !run.Process.Success() {
		return FlinkRun{}, fmt.Errorf("the Flink job failed: %v\n%s", run.Process, log)
	}
	return run, nil
}
