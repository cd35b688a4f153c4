// Package faults runs one short script against a whole engine again and again,
// each time with a fault at another of its operations on the disk, S3 or the
// broker: a crash, an error, a delay, or a freeze and a takeover. Every run must
// end with exactly the script's results and no orphaned file.
package faults
