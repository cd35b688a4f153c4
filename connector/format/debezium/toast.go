package debezium

// placeholder stands in for a large value that an update left alone, which
// Postgres does not log again.
const placeholder = "__debezium_unavailable_value"

// The placeholder as it appears in other types: in base64, as the numbers of
// its bytes, and as the UUID made from it.
const (
	placeholderBase64  = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
	placeholderNumbers = "95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101"
	placeholderUUID    = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

// isPlaceholder reports whether a decoded text or bytea value is the
// placeholder, alone, in an array or in an hstore.
func isPlaceholder(value []byte) bool {
	switch string(value) {
	case placeholder, placeholderBase64,
		`["` + placeholder + `"]`, `["` + placeholderBase64 + `"]`, `["` + placeholderUUID + `"]`, "[" + placeholderNumbers + "]",
		`{"` + placeholder + `":"` + placeholder + `"}`:
		return true
	}
	return false
}
