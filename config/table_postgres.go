package config

// More that Postgres clients ask about. Each has the one value that is true of asof.
var (
	_ = define(only(`"$user", public`, "$user, public", "public"), `"$user", public`, setting{
		name: "search_path", reach: client,
		description: "Where a name without a schema is looked for, before pg_catalog.",
	})
	_ = define(only("postgres"), "postgres", setting{
		name: "IntervalStyle", reach: client,
		description: "How intervals are written.",
	})
	_ = fact("server_version_num", "150000", "The server_version, as a number.")
	_ = fact("server_encoding", "UTF8", "The encoding of stored text.")
	_ = fact("integer_datetimes", "on", "Times are whole microseconds.")
	_ = fact("lc_collate", "C", "Text is compared byte by byte.")
	_ = fact("max_identifier_length", "63", "The length to which clients should keep names. Longer ones are not cut.")
	_ = fact("max_index_keys", "32", "The most columns that clients should expect in a key. More are allowed.")
)

func fact(name, value, description string) Key[string] {
	return define(only(value), value, setting{name: name, reach: fixed, description: description})
}
