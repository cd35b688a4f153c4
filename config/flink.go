package config

import (
	"slices"
	"strings"
)

// inertKey is a key of Flink's that is accepted, with a notice, and does nothing.
type inertKey struct {
	// pattern is a key, or with ".*" at its end a key and all those under it.
	pattern string
	why     string
	// check, if set, refuses the values that would ask for an effect.
	check func(string) (string, error)
}

const tunesFlink = "it only tunes Flink's runtime"

var inertKeys = []inertKey{
	{"execution.runtime-mode", "every job is a streaming job", only("streaming").parse},
	{"table.dml-sync", "an INSERT that starts a job returns once the job is running", choice("true", "false").parse},
	{"table.local-time-zone", "the time zone is always UTC", utc.parse},
	{"jobmanager.*", tunesFlink, nil},
	{"pipeline.object-reuse", tunesFlink, nil},
	{"rest.*", tunesFlink, nil},
	{"sql-client.*", tunesFlink, nil},
	{"state.backend.*", tunesFlink, nil},
	{"table.exec.mini-batch.*", tunesFlink, nil},
	{"table.optimizer.*", tunesFlink, nil},
	{"taskmanager.*", tunesFlink, nil},
}

func findInert(key string) *inertKey {
	key = strings.ToLower(key)
	i := slices.IndexFunc(inertKeys, func(k inertKey) bool {
		stem, family := strings.CutSuffix(k.pattern, ".*")
		return key == stem || family && strings.HasPrefix(key, stem+".")
	})
	if i < 0 {
		return nil
	}
	return &inertKeys[i]
}
