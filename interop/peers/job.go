package peers

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"time"
)

// JobRun is what a finished job of a JVM used.
type JobRun struct {
	// Wall and CPU are by the program's own count, which leaves out its start.
	Wall, CPU time.Duration
	// Process describes the whole life of the JVM.
	Process *os.ProcessState
}

var jobLine = regexp.MustCompile(`(?m)^job \d+ \d+$`)

// runJob runs a Java program that ends by printing "job WALL CPU", in nanoseconds.
func runJob(ctx context.Context, engine, log, classPath string, args ...string) (JobRun, error) {
	cmd, err := javaCommand(ctx, classPath, args...)
	if err != nil {
		return JobRun{}, err
	}
	jvm, err := startDaemon(cmd, log)
	if err != nil {
		return JobRun{}, err
	}
	<-jvm.exited

	run := JobRun{Process: cmd.ProcessState}
	printed := jvm.tail()
	if _, err := fmt.Sscanf(jobLine.FindString(printed), "job %d %d", &run.Wall, &run.CPU); err != nil || !run.Process.Success() {
		return JobRun{}, fmt.Errorf("the %s job failed: %v\n%s", engine, run.Process, printed)
	}
	return run, nil
}
