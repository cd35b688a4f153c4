package config

import (
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
)

// kind is the type of a setting. Whatever format writes, parse reads back.
type kind[T any] struct {
	name string
	// allowed says which values are taken, for the reference page and for hints.
	allowed string
	parse   func(string) (T, error)
	format  func(T) string
}

func bounded[T int | int64 | time.Duration](name string, least, most T, parse func(string) (T, error), format func(T) string) kind[T] {
	allowed := format(least) + " to " + format(most)
	return kind[T]{name, allowed, func(text string) (T, error) {
		v, err := parse(text)
		if err == nil && (v < least || v > most) {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "%s is out of range", format(v)).Hint("The range is %s.", allowed)
		}
		return v, err
	}, format}
}

func integer(least, most int) kind[int] {
	return bounded("integer", least, most, func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is not an integer", text).
				Hint("The range is %d to %d.", least, most)
		}
		return n, nil
	}, strconv.Itoa)
}

func duration(least, most time.Duration) kind[time.Duration] {
	return bounded("duration", least, most, ParseDuration, FormatDuration)
}

func size(least, most int64) kind[int64] { return bounded("size", least, most, ParseSize, FormatSize) }

func verbatim(s string) string { return s }

func text(longest int) kind[string] {
	return kind[string]{"string", "up to " + strconv.Itoa(longest) + " bytes", func(s string) (string, error) {
		if len(s) > longest {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "it is longer than %d bytes", longest)
		}
		return s, nil
	}, verbatim}
}

// sameWord compares words without regard to case, spaces, quotes, '-' and '_'.
func sameWord(a, b string) bool {
	return strings.EqualFold(punctuation.Replace(a), punctuation.Replace(b))
}

var punctuation = strings.NewReplacer(" ", "", "'", "", "-", "", "_", "")

func choice(choices ...string) kind[string] {
	allowed := strings.Join(choices, ", ")
	return kind[string]{"choice", allowed, func(s string) (string, error) {
		for _, c := range choices {
			if sameWord(s, c) {
				return c, nil
			}
		}
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is not a choice", s).Hint("The choices are: %s.", allowed)
	}, verbatim}
}

// only is the kind of a setting with one value, which has other spellings.
func only(value string, spellings ...string) kind[string] {
	return kind[string]{"string", value, func(s string) (string, error) {
		for _, spelling := range append([]string{value}, spellings...) {
			if sameWord(s, spelling) {
				return value, nil
			}
		}
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "'%s' is not supported", s).Hint("The only value is '%s'.", value)
	}, verbatim}
}

// boolean takes Flink's words and Postgres's.
func boolean() kind[bool] {
	return kind[bool]{"boolean", "true, false", func(s string) (bool, error) {
		switch strings.ToLower(strings.TrimSpace(s)) {
		case "true", "on", "yes", "1":
			return true, nil
		case "false", "off", "no", "0":
			return false, nil
		}
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is not a boolean", s).Hint("Write true or false.")
	}, strconv.FormatBool}
}

// secret is text that is never written out, and so the one kind that does not read back.
func secret() kind[string] {
	k := text(1024)
	k.name, k.format = "secret", func(s string) string {
		if s == "" {
			return ""
		}
		return "********"
	}
	return k
}
