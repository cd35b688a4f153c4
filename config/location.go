package config

import (
	"net/url"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// No message here quotes a URI, since it may hold a password.

// listType is the type of the settings that take several values.
const listType = "list"

// schemeOf returns the scheme of a URI in lower case, or "" for a plain path.
func schemeOf(s string) string {
	scheme, rest, found := strings.Cut(s, ":")
	scheme = strings.ToLower(scheme)
	if found && !strings.Contains(scheme, "/") && (strings.HasPrefix(rest, "//") || scheme == "file" || scheme == "s3") {
		return scheme
	}
	return ""
}

// location is a local path, which may be written as a file URI, or an s3 URI.
func location() kind[string] {
	return kind[string]{"location", "a path, or a file:// or s3:// URI", ParseLocation, verbatim}
}

// ParseLocation returns the local path that a path or a file URI names, or an s3 URI as it is.
func ParseLocation(s string) (string, error) {
	if schemeOf(s) != "s3" {
		return localPath(s, "Give a local path, or a file:// or s3:// URI.")
	}
	rest, slashes := strings.CutPrefix(s[len("s3:"):], "//")
	place, query, _ := strings.Cut(rest, "?")
	bucket, _, _ := strings.Cut(place, "/")
	parameters, err := url.ParseQuery(query)
	if slashes && (strings.ContainsAny(bucket, ":@") || strings.Contains(parameters.Get("endpoint"), "@")) {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "an s3:// URI cannot hold credentials or a port").
			Hint("Set s3.access-key, s3.secret-key and s3.endpoint instead.")
	}
	for _, name := range []string{"endpoint", "region", "use_path_style", "s3ForcePathStyle"} {
		if len(parameters[name]) == 1 {
			delete(parameters, name)
		}
	}
	if !slashes || bucket == "" || err != nil || len(parameters) > 0 {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the URI does not name a place in a bucket").
			Hint("Write s3://bucket/prefix. A query may give endpoint, region and use_path_style, and nothing else.")
	}
	return "s3://" + rest, nil
}

// localPath reads a path or a file URI. The hint is for a URI of another scheme.
func localPath(s, hint string) (string, error) {
	switch scheme := schemeOf(s); scheme {
	case "":
		return s, nil
	case "file":
		u, err := url.Parse(s)
		if err != nil || u.Path == "" || u.User != nil || u.Host != "" && u.Host != "localhost" || strings.ContainsAny(s, "?#") {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "the URI does not name a local directory").
				Hint("Write three slashes and an absolute path, such as file:///var/lib/asof.")
		}
		return u.Path, nil
	default:
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "%s:// storage is not supported", scheme).Hint("%s", hint)
	}
}

// directories is a list of local paths.
func directories() kind[[]string] {
	return kind[[]string]{listType, "local paths, separated by commas", func(s string) (paths []string, err error) {
		if strings.TrimSpace(s) == "" {
			return nil, nil
		}
		for item := range strings.SplitSeq(s, ",") {
			path, err := localPath(strings.TrimSpace(item), "Give local paths.")
			if err != nil {
				return nil, err
			}
			if path == "" {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "one of the paths is empty").Hint("Separate the paths with single commas.")
			}
			paths = append(paths, path)
		}
		return paths, nil
	}, func(paths []string) string { return strings.Join(paths, ",") }}
}

// endpoint is the URL of a server. A bare host gets https.
func endpoint() kind[string] {
	return kind[string]{"string", "a host, or an http:// or https:// URL", func(s string) (string, error) {
		if s == "" {
			return "", nil
		}
		if strings.Contains(s, "@") {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "the URL cannot hold credentials").
				Hint("Set s3.access-key and s3.secret-key instead.")
		}
		if !strings.Contains(s, "://") {
			s = "https://" + s
		}
		u, err := url.Parse(s)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
			strings.Trim(u.Path, "/") != "" || strings.ContainsAny(s, "?#") {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "it is not the URL of a server").
				Hint("Write a scheme, a host and perhaps a port, such as http://localhost:8333.")
		}
		return u.Scheme + "://" + u.Host, nil
	}, verbatim}
}
