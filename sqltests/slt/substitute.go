package slt

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	ownVariable = regexp.MustCompile(`\$\{(BROKER|REGISTRY|DIR)\}`)
	anyVariable = regexp.MustCompile(`\\[\\$]|\$\w+|\$\{\w+(:[^}]*)?\}`)
)

// substitute joins lines and fills in their variables: the runner's own
// always, and under "control substitution on" those of the environment too.
func (r *runner) substitute(lines []string) (string, error) {
	pattern := ownVariable
	if r.environment {
		pattern = anyVariable
	}
	var failed error
	text := pattern.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(match string) string {
		value, err := r.variable(match)
		failed = errors.Join(failed, err)
		return value
	})
	return text, failed
}

func (r *runner) variable(match string) (string, error) {
	if match[0] == '\\' {
		return match[1:], nil
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(match[1:], "{"), "}"), ":")
	switch value, ok := os.LookupEnv(name); {
	case name == "DIR":
		return r.Dir, nil
	case name == "BROKER":
		return r.brokerAddr()
	case name == "REGISTRY":
		return r.registryURL(), nil
	case ok:
		return value, nil
	case hasFallback:
		return fallback, nil
	}
	return "", fmt.Errorf("the variable %s is not set", name)
}

// conceal puts the runner's variables back into output, which is then the same in every run.
func (r *runner) conceal(text string) string {
	if r.registry != nil {
		text = strings.ReplaceAll(text, r.registry.URL(), "${REGISTRY}")
	}
	if r.broker != nil {
		text = strings.ReplaceAll(text, r.broker.Addr(), "${BROKER}")
	}
	return strings.ReplaceAll(text, r.Dir, "${DIR}")
}
