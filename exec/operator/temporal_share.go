package operator

// In a group, a waiting fact belongs to its partition and not to the join. It is
// never saved, and whoever holds the partition next reads it again.

// EachWaiting calls fn with the first record of each batch of facts that waits.
func (j *TemporalJoin) EachWaiting(fn func(origin *Origin, record int32)) {
	for _, b := range j.queue.entries {
		if b.Len > 0 {
			fn(b.Origin, b.Records[0])
		}
	}
}

// DropWaiting forgets the facts that wait, and returns how many there were.
func (j *TemporalJoin) DropWaiting() int64 {
	dropped := j.queue.rows
	for first := j.queue.first(); first != nil; first = j.queue.first() {
		j.queue.take(first.Len).Release()
	}
	return int64(dropped)
}

// recordStart moves a cut in b back to the first row of a record, if the facts
// are shared. An offset cannot say that only some rows of a record have left.
func (j *TemporalJoin) recordStart(b *Batch, n int) int {
	for j.shared && n > 0 && n < b.Len && b.Records[n] == b.Records[n-1] {
		n--
	}
	return n
}

// recordEnd moves it on past the last.
func (j *TemporalJoin) recordEnd(b *Batch, n int) int {
	for j.shared && n > 0 && n < b.Len && b.Records[n] == b.Records[n-1] {
		n++
	}
	return n
}
