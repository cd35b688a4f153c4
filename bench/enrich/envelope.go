package enrich

import "bytes"

// A change is one record of a dimension's log.
type change struct {
	of     *dimension
	id     int64
	place  int64    // its index in the log
	before *version // nil for a snapshot row
	after  *version
	last   bool // it ends the snapshot
}

// append writes the change and a line break, field for field as Debezium 3.5
// writes Postgres changes without schemas. The table has REPLICA IDENTITY FULL,
// because Flink refuses an update without the row before it.
func (c change) append(b []byte) []byte {
	const firstLSN, firstTransaction, lag = 22186624, 727, 180
	op, snapshot := "r", "true"
	committed, lsn, transaction := int64(start-1), int64(firstLSN), int64(firstTransaction)
	switch {
	case c.before != nil:
		op, snapshot = "u", "false"
		committed, lsn, transaction = c.after.time, lsn+c.place*232, transaction+c.place
	case c.last:
		snapshot = "last"
	case c.place == 0:
		snapshot = "first"
	}

	b = c.of.appendRow(append(b, `{"before":`...), c.id, c.before)
	b = c.of.appendRow(append(b, `,"after":`...), c.id, c.after)
	b = appendInt(b, `,"source":{"version":"3.5.2.Final","connector":"postgresql","name":"shop","ts_ms":`, committed)
	b = appendText(b, `,"snapshot":"`, snapshot)
	b = append(b, `","db":"shop","sequence":"[`...)
	if c.before == nil {
		b = append(b, "null"...)
	} else {
		b = append(appendInt(b, `\"`, lsn-48), `\"`...)
	}
	b = appendInt(b, `,\"`, lsn)
	b = appendInt(b, `\"]","ts_us":`, committed*1e3)
	b = appendInt(b, `,"ts_ns":`, committed*1e6)
	b = appendText(b, `,"schema":"public","table":"`, c.of.table)
	b = appendInt(b, `","txId":`, transaction)
	b = appendInt(b, `,"lsn":`, lsn)
	b = appendText(b, `,"xmin":null,"origin":null,"origin_lsn":null},"transaction":null,"op":"`, op)
	b = appendInt(b, `","ts_ms":`, committed+lag)
	b = appendInt(b, `,"ts_us":`, (committed+lag)*1e3)
	b = appendInt(b, `,"ts_ns":`, (committed+lag)*1e6)
	return append(b, "}\n"...)
}

func (d *dimension) appendRow(b []byte, id int64, v *version) []byte {
	if v == nil {
		return append(b, "null"...)
	}
	b = d.shape.appendKey(append(b, '{'), "", id)
	if d.link != "" {
		b = appendInt(appendText(b, `,"`, d.link), `":`, d.linked(id, *v))
	}
	b = appendName(append(b, `,"name":"`...), id)
	b = appendText(b, `","tier":"`, tiers[v.tier])
	b = appendText(b, `","country":"`, countries[v.country])
	b = appendTime(b, `","updated_at":"`, v.time, "2006-01-02T15:04:05.000000Z")
	return append(b, `"}`...)
}

// customerKey returns the Kafka key that Debezium gives a line of the customers.
func customerKey(line []byte) []byte {
	_, after, _ := bytes.Cut(line, []byte(`"after":`))
	key, _, _ := bytes.Cut(after, []byte(","))
	return append(bytes.Clone(key), '}')
}
