package kafka

import (
	"regexp"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

const jaasHint = `Write it as: org.apache.kafka.common.security.plain.PlainLoginModule required username="..." password="...";`

// login is what a JAAS entry says. token marks a delegation token.
type login struct {
	user, password string
	token          bool
}

// An entry is a class, a flag, settings, and a semicolon, with Java's comments between them.
var (
	jaasToken = regexp.MustCompile(`^(?:\s+|//.*|(?s:/\*.*?\*/)|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=;]|[^\s=;"']+))`)
	jaasFlag  = regexp.MustCompile(`^(?i:required|requisite|sufficient|optional)$`)
	// Flink's and other builds put a package of their own in front.
	jaasModule = regexp.MustCompile(`(?:^|\.)(?:Plain|Scram)LoginModule$`)
	jaasEscape = regexp.MustCompile(`\\.`)
)

// parseJAAS quotes nothing in its errors: in a malformed entry any word may be the password.
func parseJAAS(text string) (login, error) {
	invalid := func(reason string) (login, error) {
		return login{}, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option '%s': %s", optJAAS.Key, reason).Hint(jaasHint)
	}
	var tokens []string
	for text != "" {
		match := jaasToken.FindStringSubmatch(text)
		if match == nil {
			return invalid("a quote is not closed")
		}
		if text = text[len(match[0]):]; match[1] != "" {
			tokens = append(tokens, match[1])
		}
	}
	if len(tokens) < 2 || !jaasFlag.MatchString(tokens[1]) {
		return invalid("it must start with a class and a flag such as required")
	}
	if !jaasModule.MatchString(tokens[0]) {
		return invalid("its class is neither PlainLoginModule nor ScramLoginModule")
	}
	settings := map[string]string{}
	for tokens = tokens[2:]; len(tokens) >= 3 && tokens[1] == "=" && tokens[2] != ";"; tokens = tokens[3:] {
		settings[tokens[0]] = unquoteJAAS(tokens[2])
	}
	switch {
	case len(tokens) > 1 || len(tokens) == 1 && tokens[0] != ";":
		return invalid(`it must be one entry, whose settings are written name="value"`)
	case settings["username"] == "" || settings["password"] == "":
		return invalid("it needs a username and a password")
	}
	return login{settings["username"], settings["password"], strings.EqualFold(settings["tokenauth"], "true")}, nil
}

func unquoteJAAS(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
