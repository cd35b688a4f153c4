package types

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zone names work where the system has no list of them.
)

// places holds the zones that have been found, by name.
var places sync.Map

// FindPlace finds a zone such as Europe/Berlin. A name in another letter case is
// found if each of its words starts with its only capital.
func FindPlace(name string) (*time.Location, bool) {
	lower := strings.ToLower(name)
	if name == "" || len(name) > 64 || strings.HasPrefix(lower, "local") || strings.Contains(name, "//") || strings.Contains(name, ".") {
		return nil, false
	}
	capitalized := []byte(lower)
	for i, c := range capitalized {
		if isLetter(c) && (i == 0 || !isLetter(capitalized[i-1])) {
			capitalized[i] ^= 'a' - 'A'
		}
	}
	spellings := [...]string{name, string(capitalized)}
	for _, spelling := range spellings {
		if place, ok := places.Load(spelling); ok {
			return place.(*time.Location), true
		}
	}
	for _, spelling := range spellings {
		if place, err := time.LoadLocation(spelling); err == nil {
			places.Store(spelling, place)
			return place, true
		}
	}
	return nil, false
}

// OffsetAt returns by how many microseconds a place is ahead of UTC at an instant.
func OffsetAt(place *time.Location, instant int64) int64 {
	_, seconds := time.UnixMicro(instant).In(place).Zone()
	return int64(seconds) * MicrosPerSecond
}

// OffsetWhenClocksShow is OffsetAt for a local time. As in Postgres, a time that
// a change of clocks repeats has the offset after the change, and one that it
// skips has the offset before.
func OffsetWhenClocksShow(place *time.Location, local int64) int64 {
	if after := OffsetAt(place, local+MicrosPerDay); OffsetAt(place, local-after) == after {
		return after
	}
	return OffsetAt(place, local-MicrosPerDay)
}
