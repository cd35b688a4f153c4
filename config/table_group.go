package config

import (
	"regexp"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The settings of a job that several processes share.
var (
	// Group is empty for a job that one process runs.
	Group = define(groupName(), "", setting{
		name:        "execution.group",
		description: "The Kafka consumer group through which processes share a job. If empty, one process runs it.",
	})
	GroupTimeout = define(duration(time.Second, 15*time.Minute), 20*time.Second, setting{
		name:        "execution.group-timeout",
		description: "How long a member that has gone silent keeps its partitions. Kafka's default minimum is 6 s.",
	})
)

// Topics are named after a group.
var groupNames = regexp.MustCompile(`^[a-zA-Z0-9._-]{0,180}$`)

func groupName() kind[string] {
	const allowed = "up to 180 letters, digits, dots, hyphens and underscores"
	return kind[string]{"string", allowed, func(s string) (string, error) {
		if !groupNames.MatchString(s) {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "'%s' cannot name a group", s).Hint("A group's name has %s.", allowed)
		}
		return s, nil
	}, verbatim}
}
