// Package inspect tells a person what checkpoints hold, and whether they are sound.
package inspect

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/cmd/asof/internal/terminal"
	"github.com/asofdb/asof/exec"
)

// Describe prints the checkpoints at a location that can be read, and the faults of the others.
func Describe(ctx context.Context, location string, o storage.Options, files bool, stdout, stderr io.Writer) error {
	found, err := checkpoint.Inspect(ctx, location, o)
	for _, d := range found {
		if _, err := fmt.Fprintln(stdout, describe(d, files)); err != nil {
			return err
		}
	}
	return allButLast(err, stderr)
}

// Verify reads all that the checkpoints at a location need, and prints each fault.
func Verify(ctx context.Context, location string, o storage.Options, stdout, stderr io.Writer) error {
	v, err := checkpoint.Verify(ctx, location, o)
	if v.Checkpoints > 0 && ctx.Err() == nil {
		summary := fmt.Sprintf("sound: %s, in %s of %s", terminal.Count(int64(v.Checkpoints), "checkpoint"),
			terminal.Count(int64(v.Files), "file"), terminal.Count(v.Bytes, "byte"))
		if err != nil {
			summary = fmt.Sprintf("%s; the rest is %s", terminal.Count(int64(len(v.Faults)), "fault"), summary)
		}
		if _, err := fmt.Fprintln(stdout, summary); err != nil {
			return err
		}
	}
	return allButLast(err, stderr)
}

// allButLast prints the errors that err joins, each with its own hint, and
// leaves the last to be the command's.
func allButLast(err error, stderr io.Writer) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	faults := joined.Unwrap()
	for _, fault := range faults[:len(faults)-1] {
		fmt.Fprint(stderr, terminal.Error(fault))
	}
	return faults[len(faults)-1]
}

func describe(d checkpoint.Description, files bool) string {
	var b strings.Builder
	line := func(format string, args ...any) {
		b.WriteString(terminal.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	title := fmt.Sprintf("checkpoint %d", d.Number)
	if d.Savepoint {
		title = "savepoint"
	}
	if d.Series != "" {
		title = d.Series + ": " + title
	}
	line("%s", title)
	line("  path       %s", d.Location)
	if !d.Completed.IsZero() {
		line("  completed  %s, in %s", d.Completed.Format("2006-01-02 15:04:05.000Z07"), d.Duration.Round(time.Microsecond))
	}
	line("  state      %s materialized, %d of changelog", terminal.Count(d.MaterializedBytes, "byte"), d.ChangelogBytes)
	if d.Confirmed > 0 || len(d.Epochs) > 0 {
		line("  output     run %s: %s published, %d held in %s", d.Run,
			terminal.Count(int64(d.Confirmed), "epoch"), len(d.Epochs), terminal.Count(d.OutboxBytes, "byte"))
	}
	for _, part := range d.Parts {
		line("  part       %s, %s", part.ID, terminal.Count(int64(len(part.Data)), "byte"))
		if part.Fingerprint != "" {
			line("               for %s", part.Fingerprint)
		}
		for _, fact := range exec.DescribePart(part) {
			line("               %s", fact)
		}
	}
	if !files {
		line("  files      %d", len(d.Files))
		return b.String()
	}
	for _, file := range d.Files {
		line("  file       %s", file)
	}
	return b.String()
}
