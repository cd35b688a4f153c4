package types

// postgresTypes has each kind's oid, typarray and typlen in Postgres's pg_type.
// A Map is described as json.
var postgresTypes = [...]struct {
	oid, array uint32
	size       int16
}{
	Unknown: {705, 1009, -2}, Bool: {16, 1000, 1}, Int2: {21, 1005, 2}, Int4: {23, 1007, 4}, Int8: {20, 1016, 8},
	Float4: {700, 1021, 4}, Float8: {701, 1022, 8}, Decimal: {1700, 1231, -1}, Numeric: {1700, 1231, -1},
	Text: {25, 1009, -1}, Bytea: {17, 1001, -1}, Date: {1082, 1182, 4}, Time: {1083, 1183, 8},
	Timestamp: {1114, 1115, 8}, Timestamptz: {1184, 1185, 8}, Interval: {1186, 1187, 16},
	JSONB: {3802, 3807, -1}, UUID: {2950, 2951, 16}, Array: {size: -1}, Row: {2249, 2287, -1}, Map: {114, 199, -1},
}

// OID returns the number by which the Postgres protocol names t.
func (t Type) OID() uint32 {
	const varchar, varcharArray = 1043, 1015
	base := t.Base()
	oid, array := postgresTypes[base.Kind].oid, postgresTypes[base.Kind].array
	if base.Kind == Text && base.Precision > 0 {
		oid, array = varchar, varcharArray
	}
	if t.Kind == Array {
		return array
	}
	return oid
}

// Size returns the bytes that Postgres stores t in; it is negative if that varies.
func (t Type) Size() int16 { return postgresTypes[t.Kind].size }

// Modifier returns t's precision and scale as Postgres packs them, or -1 for none.
func (t Type) Modifier() int32 {
	const header = 4
	switch t = t.Base(); {
	case t.Kind == Decimal:
		return (t.Precision<<16 | t.Scale) + header
	case t.Kind == Text && t.Precision > 0:
		return t.Precision + header
	case (t.Kind == Time || t.IsTimestamp()) && t.Scale < 6:
		return t.Scale
	}
	return -1
}
