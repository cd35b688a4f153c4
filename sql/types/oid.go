package types

// postgresTypes has each kind's oid and typlen in Postgres's pg_type.
var postgresTypes = [...]struct {
	oid  uint32
	size int16
}{
	Unknown: {705, -2}, Bool: {16, 1}, Int2: {21, 2}, Int4: {23, 4}, Int8: {20, 8},
	Float4: {700, 4}, Float8: {701, 8}, Decimal: {1700, -1}, Numeric: {1700, -1},
	Text: {25, -1}, Bytea: {17, -1}, Date: {1082, 4}, Time: {1083, 8},
	Timestamp: {1114, 8}, Timestamptz: {1184, 8}, Interval: {1186, 16},
}

// OID returns the number by which the Postgres protocol names t.
func (t Type) OID() uint32 {
	const varchar = 1043
	if t.Kind == Text && t.Precision > 0 {
		return varchar
	}
	return postgresTypes[t.Kind].oid
}

// Size returns the bytes that Postgres stores t in; it is negative if that varies.
func (t Type) Size() int16 { return postgresTypes[t.Kind].size }

// Modifier returns t's precision and scale as Postgres packs them, or -1 for none.
func (t Type) Modifier() int32 {
	const header = 4
	switch {
	case t.Kind == Decimal:
		return (t.Precision<<16 | t.Scale) + header
	case t.Kind == Text && t.Precision > 0:
		return t.Precision + header
	case (t.Kind == Time || t.IsTimestamp()) && t.Scale < 6:
		return t.Scale
	}
	return -1
}
