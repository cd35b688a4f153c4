package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Zone is a time zone: a place, or else a fixed offset.
type Zone struct {
	place *time.Location
	ahead int64
}

// abbreviations has the hours by which each is ahead of UTC in Postgres. They
// outrank the places of the same name, so CET has no summer time.
var abbreviations = map[string]int64{
	"UTC": 0, "UCT": 0, "UT": 0, "GMT": 0, "Z": 0, "ZULU": 0, "WET": 0, "BST": 1, "CET": 1, "MET": 1, "CEST": 2, "EET": 2, "IST": 2,
	"EEST": 3, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8,
	"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4,
}

var offsetSyntax = regexp.MustCompile(`^[A-Za-z]*([+-]?)(\d{1,3})(?::([0-5]?\d))?(?::([0-5]?\d))?$`)

// FindZone reads the name of a zone as AT TIME ZONE does. An offset, as in
// UTC+3, is by POSIX's rule how far the zone is behind.
func FindZone(name string) (Zone, error) { return findZone(name, -1) }

// FindISOZone is FindZone, but an offset is how far the zone is ahead.
func FindISOZone(name string) (Zone, error) { return findZone(name, 1) }

func findZone(name string, sign int64) (Zone, error) {
	if hours, ok := abbreviations[strings.ToUpper(name)]; ok {
		return Zone{ahead: hours * types.MicrosPerHour}, nil
	}
	if parts := offsetSyntax.FindStringSubmatch(name); parts != nil {
		var seconds int64
		for _, part := range parts[2:] {
			n, _ := strconv.ParseInt(part, 10, 64) // A part that is left out is 0.
			seconds = 60*seconds + n
		}
		if parts[1] == "-" {
			sign = -sign
		}
		if seconds < 7*24*3600 {
			return Zone{ahead: sign * seconds * types.MicrosPerSecond}, nil
		}
	} else if place, ok := types.FindPlace(name); ok {
		return Zone{place: place}, nil
	}
	return Zone{}, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %q not recognized", name).Hint("Name a place, such as 'Europe/Berlin', or 'UTC'.")
}

// Local returns what the zone's clocks show at an instant.
func (z Zone) Local(instant int64) int64 {
	if z.place == nil {
		return instant + z.ahead
	}
	return instant + types.OffsetAt(z.place, instant)
}

// Instant returns when the zone's clocks show local.
func (z Zone) Instant(local int64) int64 {
	if z.place == nil {
		return local - z.ahead
	}
	return local - types.OffsetWhenClocksShow(z.place, local)
}
