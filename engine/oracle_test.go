package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The oracle answers each fact by reading the whole change log again, straight
// from the rules in docs/temporal-joins.md. Times are milliseconds.

const null = math.MinInt64

type customer struct {
	id, credit, zone int64
	country          string
}

// customerChange is a write, or with deleted set, the delete of row.id.
type customerChange struct {
	row     customer
	deleted bool
	time    int64
}

type order struct{ id, customer, amount, time int64 }

type regionKey struct {
	country string
	zone    int64
}

type oracle struct {
	log     []customerChange
	regions map[regionKey]string
}

func (o *oracle) latest(id int64) *customer {
	for _, c := range slices.Backward(o.log) {
		if c.row.id == id {
			if c.deleted {
				return nil
			}
			return &c.row
		}
	}
	return nil
}

func (o *oracle) asOf(id, time int64) *customer {
	type version struct {
		customerChange
		ends int64 // null unless deleted
	}
	var all []*version
	inForce := func(time int64) (found *version) {
		for _, v := range all {
			if v.time <= time && (found == nil || v.time >= found.time) {
				found = v
			}
		}
		return found
	}
	for _, c := range o.log {
		switch {
		case c.row.id != id:
		case c.deleted:
			if v := inForce(math.MaxInt64); v != nil && v.ends == null {
				v.ends = max(c.time, v.time)
			}
		default:
			// The new version hides the delete of the one it supersedes, which cancels it.
			written := &version{c, null}
			if v := inForce(c.time); v != nil && v.time == c.time && v.ends != null && inForce(math.MaxInt64) != v {
				written.ends = v.ends // A replay.
			}
			if written.ends == c.time {
				written.ends = null
			}
			all = append(all, written)
		}
	}
	if v := inForce(time); v != nil && (v.ends == null || time < v.ends) {
		return &v.row
	}
	return nil
}

// query is a join of orders to customers, and on to regions by processing time.
type query struct {
	eventTime, left, withinCredit, withRegion, filtered bool
}

func (q query) sql() string {
	columns, kind, time := "o.id, c.credit", "JOIN", "PROCTIME()"
	if q.left {
		kind = "LEFT JOIN"
	}
	if q.eventTime {
		time = "o.placed"
	}
	rest := ""
	if q.withinCredit {
		rest += " AND o.amount <= c.credit"
	}
	if q.withRegion {
		columns += ", r.name"
		rest += " " + kind + " regions FOR SYSTEM_TIME AS OF PROCTIME() r ON r.zone = c.zone AND r.country = c.country"
	}
	if q.filtered {
		rest += " WHERE o.amount % 4 <> 0 AND (c.credit IS NULL OR c.credit % 5 <> 0)"
	}
	return fmt.Sprintf("SELECT %s FROM orders o %s customers FOR SYSTEM_TIME AS OF %s c ON o.customer = c.id%s", columns, kind, time, rest)
}

// answer returns the row that q gives for an order, if it gives one.
func (o *oracle) answer(q query, f order) (string, bool) {
	var c *customer
	if !q.eventTime {
		c = o.latest(f.customer)
	} else if f.time != null {
		c = o.asOf(f.customer, f.time)
	}
	if c != nil && q.withinCredit && f.amount > c.credit {
		c = nil
	}
	row, region, placed := []string{fmt.Sprint(f.id), "NULL"}, "NULL", false
	if c != nil {
		row[1] = fmt.Sprint(c.credit)
		if name, ok := o.regions[regionKey{c.country, c.zone}]; ok {
			region, placed = name, true
		}
	}
	if q.withRegion {
		row = append(row, region)
	}
	unmatched := !q.left && (c == nil || q.withRegion && !placed)
	filtered := q.filtered && (f.amount%4 == 0 || c != nil && c.credit%5 == 0)
	return strings.Join(row, " "), !unmatched && !filtered
}
