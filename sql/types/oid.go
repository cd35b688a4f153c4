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

// JSONOID names Postgres's json, whose binary format is its text.
const JSONOID = 114

// byOID has the types that a client may declare. Unknown leaves the choice to the server.
var byOID = func() map[uint32]Type {
	all := map[uint32]Type{}
	add := func(k Kind, oid, array uint32) { all[oid], all[array] = Of(k), ArrayOf(Of(k)) }
	for k, t := range postgresTypes {
		if k := Kind(k); k != Unknown && k != Decimal && !Of(k).IsNested() {
			add(k, t.oid, t.array)
		}
	}
	add(Text, 1043, 1015) // varchar
	add(Text, 1042, 1014) // char(n)
	add(Text, 19, 1003)   // name
	add(JSONB, JSONOID, postgresTypes[Map].array)
	for _, oid := range []uint32{0, postgresTypes[Unknown].oid, postgresTypes[Row].oid, postgresTypes[Row].array} {
		all[oid] = Type{}
	}
	return all
}()

// ByOID returns the type of a parameter that a client has declared with oid.
func ByOID(oid uint32) (t Type, ok bool) {
	t, ok = byOID[oid]
	return t, ok
}
