// Package enrich is the benchmark's workload: its data, its script, and the
// answer that every engine must give. It shares no code with asof.
package enrich

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"
)

// Revision changes whenever Generate would write other bytes or another
// answer, so that cached data is not reused.
const Revision = 1

// Partitions is the number of order partitions. Customers have one.
const Partitions = 2

// Times are milliseconds since 1970.
const (
	start    = 1767261600_000 // 2026-01-01 10:00:00 UTC
	span     = 6 * 3600_000
	disorder = 2000 // how far an order's time may lie behind its place in the log
	// snapshotAge is how long before start the oldest snapshot row was written.
	snapshotAge = 3600_000
)

// strangerShare is one order in this many: they name no customer that exists.
const strangerShare = 50

var (
	givenNames  = []string{"Ada", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ines", "Jonas", "Kavya"}
	familyNames = []string{"Abara", "Berg", "Costa", "Dubois", "Eriksen", "Fischer", "Garcia", "Haddad", "Ito", "Jansen", "Kowalski", "Lindqvist", "Moreau"}
	tiers       = []string{"basic", "bronze", "silver", "gold", "platinum"}
	countries   = []string{"US", "DE", "FR", "GB", "JP", "BR", "IN", "NG", "SE", "PL", "CA", "AU"}
	channels    = []string{"web", "app", "store", "phone"}
)

// Spec selects a data set. There is one customer, and one update, for every
// ten orders.
type Spec struct {
	Seed   uint64
	Orders int
}

// Name is a file name that tells data sets apart.
func (s Spec) Name() string {
	return fmt.Sprintf("enrich-r%d-seed%d-%d", Revision, s.Seed, s.Orders)
}

// A version is one state of a customer.
type version struct {
	time          int64
	previous      int32 // an index into history.versions, or -1 for a snapshot row
	tier, country uint8
}

// history holds every version of every customer. Ids start at 1.
type history struct {
	versions []version
	latest   []int32 // by id - 1, an index into versions
}

// at returns the version of a customer in force at t, which is not before start.
func (h *history) at(id, t int64) version {
	v := h.versions[h.latest[id-1]]
	for v.time > t {
		v = h.versions[v.previous]
	}
	return v
}

// Generate writes a data set, one JSON record to a line, and returns the answer.
func Generate(spec Spec, customers io.Writer, orders [Partitions]io.Writer) (Answer, error) {
	return generateSeen(spec, customers, orders, func(sale) {})
}

// generateSeen also shows each order to see, which borrows its texts.
func generateSeen(spec Spec, customers io.Writer, orders [Partitions]io.Writer, see func(sale)) (Answer, error) {
	random := rand.New(rand.NewPCG(spec.Seed, 0))
	h, err := writeCustomers(customers, random, max(1, spec.Orders/10))
	if err != nil {
		return Answer{}, err
	}
	return writeOrders(orders, random, spec.Orders, h, see)
}

// writeCustomers writes a snapshot of n customers and then n updates, in the
// order of time. Every update changes the tier, so a wrong version shows.
func writeCustomers(w io.Writer, random *rand.Rand, n int) (*history, error) {
	h := &history{versions: make([]version, 0, 2*n), latest: make([]int32, n)}
	out := bufio.NewWriterSize(w, 1<<20)
	var line []byte
	for i := range int64(2 * n) {
		next := version{previous: -1, country: uint8(random.IntN(len(countries)))}
		change := change{id: i + 1, place: i, after: &next}
		if update := i - int64(n); update < 0 {
			next.time = start - snapshotAge + i*snapshotAge/int64(n)
			next.tier = uint8(random.IntN(len(tiers)))
			change.last = update == -1
		} else {
			change.id = 1 + random.Int64N(int64(n))
			next.previous = h.latest[change.id-1]
			change.before = &h.versions[next.previous]
			next.time = start + update*span/int64(n)
			next.tier = uint8((int(change.before.tier) + 1 + random.IntN(len(tiers)-1)) % len(tiers))
		}
		line = change.append(line[:0])
		if _, err := out.Write(line); err != nil {
			return nil, err
		}
		h.latest[change.id-1] = int32(len(h.versions))
		h.versions = append(h.versions, next)
	}
	return h, out.Flush()
}

// writeOrders deals n orders to the partitions in turn, and joins each to h.
func writeOrders(partitions [Partitions]io.Writer, random *rand.Rand, n int, h *history, see func(sale)) (Answer, error) {
	var outs [Partitions]*bufio.Writer
	for i, w := range partitions {
		outs[i] = bufio.NewWriterSize(w, 1<<20)
	}
	var answer Answer
	var line, name []byte
	customers := int64(len(h.latest))
	for i := range int64(n) {
		joined := row{
			orderID: i + 1,
			cents:   100 + random.Int64N(99_900),
			time:    max(start, start+i*span/int64(n)-random.Int64N(disorder+1)),
		}
		customer := 1 + random.Int64N(customers)
		if random.IntN(strangerShare) == 0 {
			customer += customers
		} else {
			v := h.at(customer, joined.time)
			name = appendName(name[:0], customer)
			joined.text = [3][]byte{name, []byte(tiers[v.tier]), []byte(countries[v.country])}
		}
		answer.add(&joined)
		o := sale{row: joined, customer: customer, sku: 10_000 + random.Int64N(90_000), channel: channels[random.IntN(len(channels))]}
		see(o)

		line = appendInt(line[:0], `{"order_id":`, joined.orderID)
		line = appendInt(line, `,"customer_id":`, customer)
		line = appendInt(line, `,"sku":"SKU-`, o.sku)
		line = appendText(line, `","channel":"`, o.channel)
		line = appendInt(line, `","quantity":`, 1+random.Int64N(9))
		line = appendInt(line, `,"amount":`, joined.cents/100)
		line = append(line, '.', byte('0'+joined.cents/10%10), byte('0'+joined.cents%10))
		line = appendTime(line, `,"order_time":"`, joined.time, "2006-01-02T15:04:05.000Z")
		line = append(line, "\"}\n"...)
		if _, err := outs[i%Partitions].Write(line); err != nil {
			return Answer{}, err
		}
	}
	for _, out := range outs {
		if err := out.Flush(); err != nil {
			return Answer{}, err
		}
	}
	return answer, nil
}

func appendName(b []byte, id int64) []byte {
	b = append(b, givenNames[id%int64(len(givenNames))]...)
	b = appendText(b, " ", familyNames[id%int64(len(familyNames))])
	return appendInt(b, " ", id)
}

func appendText(b []byte, prefix, text string) []byte {
	return append(append(b, prefix...), text...)
}

func appendInt(b []byte, prefix string, n int64) []byte {
	return strconv.AppendInt(append(b, prefix...), n, 10)
}

func appendTime(b []byte, prefix string, millis int64, layout string) []byte {
	return time.UnixMilli(millis).UTC().AppendFormat(append(b, prefix...), layout)
}
