package peers

import (
	"context"
	"maps"
	"os"
	"path/filepath"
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

// RunFlink runs a job to its end, with its log, checkpoints and scratch files
// in dir. It is timed from when Flink accepted the planned job, and is not
// restarted if it fails.
func RunFlink(ctx context.Context, dir string, job FlinkJob) (JobRun, error) {
	path, err := compiled(ctx, "flink.xml", "RunScript.java")
	if err != nil {
		return JobRun{}, err
	}
	script := filepath.Join(dir, "flink.sql")
	if err := os.WriteFile(script, []byte(job.Script), 0o644); err != nil {
		return JobRun{}, err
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
	return runJob(ctx, "Flink", filepath.Join(dir, "flink.log"), path, args...)
}
