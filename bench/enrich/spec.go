package enrich

import (
	"cmp"
	"fmt"
)

// Revision changes whenever a Spec would give other bytes or another answer,
// so that cached data is not reused.
const Revision = 1

// Spec selects a data set.
type Spec struct {
	Seed   uint64
	Orders int
	// Keys is the number of customers. Zero means one for every ten orders.
	Keys int
	// Updates is the number of changes after the snapshot. Zero means as many as there are keys.
	Updates int
	// Zipf makes a few customers place most of the orders.
	Zipf  bool
	Shape Shape
	// latest joins each order to its customer's last version, as by processing time.
	latest bool
}

// Pinned returns the same data set with its numbers of keys and updates
// spelled out, so that a change to one number leaves the others alone.
func (s Spec) Pinned() Spec {
	s.Keys = cmp.Or(s.Keys, max(1, s.Orders/10))
	s.Updates = cmp.Or(s.Updates, s.Keys)
	return s
}

// Share returns a data set of a percentage of the size.
func (s Spec) Share(percent int) Spec {
	for _, n := range []*int{&s.Orders, &s.Keys, &s.Updates} {
		if *n > 0 {
			*n = max(1, *n*percent/100)
		}
	}
	return s
}

// Name is a file name that tells data sets apart.
func (s Spec) Name() string {
	name := fmt.Sprintf("enrich-r%d-seed%d-%d", Revision, s.Seed, s.Orders)
	if s = s.Pinned(); s.Keys != max(1, s.Orders/10) || s.Updates != s.Keys {
		name += fmt.Sprintf("-keys%d-updates%d", s.Keys, s.Updates)
	}
	if s.Zipf {
		name += "-zipf"
	}
	if s.latest {
		name += "-latest"
	}
	if s.Shape != Plain {
		name += "-" + string(s.Shape)
	}
	return name
}

// withoutOrders returns the part of the data set that others may share with it.
func (s Spec) withoutOrders() Spec {
	s = s.Pinned()
	if s.Shape == Wide {
		s.Shape = Plain
	}
	return Spec{Seed: s.Seed, Keys: s.Keys, Updates: s.Updates, Shape: s.Shape}
}
