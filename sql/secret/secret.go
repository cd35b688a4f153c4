// Package secret knows which options hold secrets, and keeps them out of what is shown.
package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mask is shown in place of a secret, whatever its length.
const Mask = "******"

// VariablePrefix starts the name of every environment variable that SQL may read.
const VariablePrefix = "ASOF_SECRET_"

// keyEnding is how the key of a secret option ends. It takes the usual
// misspellings, since an unknown option is an error that shows its line.
const keyEnding = `(?i:pas+[wor]+d|passphrase|pwd|secret|secret[-._]?key|access[-._]key|token|credential|jaas\.config|user[-.]info|keystore\.key|\.properties)`

var (
	secretKey = regexp.MustCompile(keyEnding + `$`)
	// inValue has a group for each kind of secret that can lie inside any value.
	inValue = regexp.MustCompile(strings.Join([]string{
		`://([^\s'/?][^\s'=]*|[^\s'/?]+)@`, // the user part of a URL
		`(?:^|')[\w.-]+:([^\s'/]+)@`,       // and of an address
		`(?i:password|secret|token)=(?:"((?:[^"\\]|\\.)+)"|''([^']+)''|'([^']+)'|([^\s&'"](?:[^\s&']|'')*))`,
		`PRIVATE KEY-----([^-']+)`,
	}, "|"))
)

// Named reports whether an option is a secret by its key.
func Named(key string) bool { return secretKey.MatchString(key) }

// Shown returns an option's value with its secrets masked.
func Shown(key, value string) string {
	if Named(key) && value != "" {
		return Mask
	}
	shown, _ := Replace(value, groups(inValue, value), 0)
	return shown
}

// parts lists the secrets in a value, and the pieces in which an error might
// quote them. With whole, all of the value is one.
func parts(value string, whole bool) []string {
	var found []string
	if whole {
		found = append(strings.Split(value, ","), value)
	}
	for _, s := range groups(inValue, value) {
		found = append(found, value[s.Start:s.End])
	}
	for _, part := range slices.Clone(found) {
		if _, password, ok := strings.Cut(part, ":"); ok {
			found = append(found, password)
		}
	}
	for _, part := range slices.Clone(found) {
		if unescaped, err := url.PathUnescape(part); err == nil {
			found = append(found, unescaped)
		}
	}
	return found
}
