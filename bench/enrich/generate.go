// Package enrich is the benchmark's workload: its data, its script, and the
// answer that every engine must give. It shares no code with asof.
package enrich

import (
	"bufio"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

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

// Under Zipf, the customer of rank r places a share of the orders that is
// proportional to r to the power of -zipfExponent.
const zipfExponent = 1.01

// scatter is a prime above any number of keys. Multiplying by it puts
// neighbouring numbers far apart, so that hot keys share no block of a store.
const scatter = 2654435761

const orderTimeLayout = "2006-01-02T15:04:05.000Z"

var (
	givenNames  = []string{"Ada", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ines", "Jonas", "Kavya"}
	familyNames = []string{"Abara", "Berg", "Costa", "Dubois", "Eriksen", "Fischer", "Garcia", "Haddad", "Ito", "Jansen", "Kowalski", "Lindqvist", "Moreau"}
	tiers       = []string{"basic", "bronze", "silver", "gold", "platinum"}
	countries   = []string{"US", "DE", "FR", "GB", "JP", "BR", "IN", "NG", "SE", "PL", "CA", "AU"}
	channels    = []string{"web", "app", "store", "phone"}
)

// A version is one state of a customer.
type version struct {
	time          int64
	previous      int32 // an index into history.versions, or -1 for a snapshot row
	tier, country uint8
}

// history holds every version of every key of a dimension. Ids start at 1.
type history struct {
	dimension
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

// generate writes a data set, one JSON record to a line, and returns the answer.
// open gives the writer of an input's partition, or nil to leave a dimension
// unwritten. see is shown each order, and borrows its texts.
func generate(spec Spec, open func(input string, partition int) io.Writer, see func(sale)) (Answer, error) {
	random := rand.New(rand.NewPCG(spec.Seed, 0))
	var chain []*history
	for _, d := range spec.dimensions() {
		h, err := writeDimension(open(d.table, 0), random, d)
		if err != nil {
			return Answer{}, err
		}
		chain = append(chain, h)
	}
	if spec.Orders == 0 {
		return Answer{}, nil
	}
	var outs [Partitions]*bufio.Writer
	for i := range outs {
		outs[i] = bufio.NewWriterSize(open(orders, i), 1<<20)
	}
	return writeOrders(outs, random, spec, chain, see)
}

// writeDimension writes a snapshot and then the updates, in the order of time.
// Every update changes the tier, so a wrong version shows.
func writeDimension(w io.Writer, random *rand.Rand, d dimension) (*history, error) {
	h := &history{dimension: d, versions: make([]version, 0, d.keys+d.updates), latest: make([]int32, d.keys)}
	out := bufio.NewWriterSize(w, 1<<20)
	var line []byte
	for i := range d.keys + d.updates {
		next := version{previous: -1, country: uint8(random.IntN(len(countries)))}
		change := change{of: &d, id: i + 1, place: i, after: &next}
		if update := i - d.keys; update < 0 {
			next.time = start - snapshotAge + i*snapshotAge/d.keys
			next.tier = uint8(random.IntN(len(tiers)))
			change.last = update == -1
		} else {
			change.id = 1 + random.Int64N(d.keys)
			next.previous = h.latest[change.id-1]
			change.before = &h.versions[next.previous]
			next.time = start + update*span/d.updates
			next.tier = uint8((int(change.before.tier) + 1 + random.IntN(len(tiers)-1)) % len(tiers))
		}
		if w != nil {
			line = change.append(line[:0])
			if _, err := out.Write(line); err != nil {
				return nil, err
			}
		}
		h.latest[change.id-1] = int32(len(h.versions))
		h.versions = append(h.versions, next)
	}
	return h, out.Flush()
}

// follow returns the tier and the country that a customer's order gets at t.
func follow(chain []*history, id, t int64) (tier, country uint8) {
	v := chain[0].at(id, t)
	if len(chain) == 1 {
		return v.tier, v.country
	}
	id = chain[0].linked(id, v)
	account := chain[1].at(id, t)
	return account.tier, chain[2].at(chain[1].linked(id, account), t).country
}

// writeOrders deals the orders to the partitions in turn, and joins each.
func writeOrders(outs [Partitions]*bufio.Writer, random *rand.Rand, spec Spec, chain []*history, see func(sale)) (Answer, error) {
	n, keys := int64(spec.Orders), chain[0].keys
	pick := func() int64 { return random.Int64N(keys) }
	if spec.Zipf {
		ranks := rand.NewZipf(random, zipfExponent, 1, uint64(keys-1))
		pick = func() int64 { return int64(ranks.Uint64()) * scatter % keys }
	}
	var answer Answer
	var line, name, tier, country []byte
	var wide widener
	for i := range n {
		joined := row{
			orderID: i + 1,
			cents:   100 + random.Int64N(99_900),
			time:    max(start, start+i*span/n-random.Int64N(disorder+1)),
		}
		customer := 1 + pick()
		if random.IntN(strangerShare) == 0 {
			customer += keys
		} else {
			asOf := joined.time
			if spec.latest {
				asOf = math.MaxInt64
			}
			t, c := follow(chain, customer, asOf)
			name, tier, country = appendName(name[:0], customer), append(tier[:0], tiers[t]...), append(country[:0], countries[c]...)
			joined.text = [3][]byte{name, tier, country}
		}
		answer.add(&joined)
		o := sale{row: joined, customer: customer, sku: 10_000 + random.Int64N(90_000), channel: channels[random.IntN(len(channels))]}
		see(o)

		line = appendInt(line[:0], `{"order_id":`, joined.orderID)
		line = spec.Shape.appendKey(append(line, ','), "customer_", customer)
		line = appendInt(line, `,"sku":"SKU-`, o.sku)
		line = appendText(line, `","channel":"`, o.channel)
		line = appendInt(line, `","quantity":`, 1+random.Int64N(9))
		line = appendCents(line, `,"amount":`, joined.cents)
		line = append(appendTime(line, `,"order_time":"`, joined.time, orderTimeLayout), `"}`...)
		if spec.Shape == Wide {
			line = wide.widen(line, random, joined.time)
		}
		line = append(line, '\n')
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

func appendCents(b []byte, prefix string, cents int64) []byte {
	return append(appendInt(b, prefix, cents/100), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

func appendTime(b []byte, prefix string, millis int64, layout string) []byte {
	return time.UnixMilli(millis).UTC().AppendFormat(append(b, prefix...), layout)
}
