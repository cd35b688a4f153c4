package types

// Stream says which changes a table or an edge of a plan can carry.
type Stream uint8

const (
	// AppendOnly rows are only ever inserted.
	AppendOnly Stream = iota
	// Retracting streams take a row back by repeating all of it, as a delete
	// or as the first half of an update.
	Retracting
	// Upserting streams replace and delete rows by key. A delete, or the first
	// half of an update, may hold only the key, and that half may be missing.
	Upserting
	// Truncating streams are retracting, and may also take back every row at
	// once, without repeating any. Only a scan has one.
	Truncating
)

func (s Stream) String() string {
	return [...]string{"append-only", "retracting", "upserting", "truncating"}[s]
}
