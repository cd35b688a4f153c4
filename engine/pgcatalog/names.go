package pgcatalog

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/sqlerr"
)

// objectType is a type such as regclass: an oid that is read and written as a name.
type objectType struct {
	noun    string
	missing sqlerr.Code
	// find returns 0, and name "", if there is no such object.
	find func(c *Catalog, name string) int64
	name func(c *Catalog, oid int64) string
}

var objectTypes = map[string]objectType{
	"regclass": {"relation", sqlerr.UndefinedTable, func(c *Catalog, name string) int64 {
		parts := append([]string{""}, splitName(name)...)
		if n := len(parts); n == 2 || n == 3 {
			if k := c.class(parts[n-2], parts[n-1]); k != nil {
				return k.oid
			}
		}
		return 0
	}, func(c *Catalog, oid int64) string {
		switch k := c.byOID[oid]; {
		case k == nil:
			return ""
		case c.visible(k):
			return quote(k.name)
		default:
			return k.schema + "." + quote(k.name)
		}
	}},
	"regtype": {"type", sqlerr.UndefinedObject, func(_ *Catalog, name string) int64 {
		if t := typeByName(name); t != nil {
			return t.oid
		}
		return 0
	}, func(_ *Catalog, oid int64) string {
		if t := typeByOID(oid); t != nil {
			return t.standard
		}
		return ""
	}},
	"regnamespace": {"schema", sqlerr.InvalidSchemaName, func(_ *Catalog, name string) int64 {
		return namespaces[strings.Join(splitName(name), ".")]
	}, func(_ *Catalog, oid int64) string {
		for name, other := range namespaces {
			if other == oid {
				return name
			}
		}
		return ""
	}},
	"regrole": {"role", sqlerr.UndefinedObject, func(c *Catalog, name string) int64 {
		r, _ := c.role(strings.Join(splitName(name), "."))
		return r.oid
	}, func(c *Catalog, oid int64) string {
		if name := c.roleName(oid); name != "" {
			return quote(name)
		}
		return ""
	}},
}

func (c *Catalog) roleName(oid int64) string {
	for _, r := range c.roles {
		if r.oid == oid {
			return r.Name
		}
	}
	return ""
}

// read takes a name, or an oid in digits.
func (t objectType) read(c *Catalog, written string) (int64, error) {
	if n, err := strconv.ParseUint(written, 10, 32); err == nil {
		return int64(n), nil
	}
	if oid := t.find(c, written); oid != 0 {
		return oid, nil
	}
	return 0, sqlerr.New(t.missing, "%s %q does not exist", t.noun, written)
}

func (t objectType) write(c *Catalog, oid int64) string {
	if name := t.name(c, oid); name != "" {
		return name
	} else if oid == 0 {
		return "-"
	}
	return strconv.FormatInt(oid, 10)
}

var (
	namePart  = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s."]+))\s*(\.|$)`)
	upperCase = regexp.MustCompile(`[A-Z]+`)
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// splitName returns the parts of a dotted name as SQL reads them, or none if it is malformed.
func splitName(name string) (parts []string) {
	for {
		m := namePart.FindStringSubmatch(name)
		if m == nil {
			return nil
		}
		parts = append(parts, strings.ReplaceAll(m[1], `""`, `"`)+upperCase.ReplaceAllStringFunc(m[2], strings.ToLower))
		if name = name[len(m[0]):]; m[3] == "" {
			return parts
		}
	}
}

// quote writes a name so that SQL reads it back.
func quote(name string) string {
	if plainName.MatchString(name) && !sql.Reserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
