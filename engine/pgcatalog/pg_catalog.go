package pgcatalog

import (
	"maps"
	"slices"

	"github.com/asofdb/asof/planner"
)

const (
	utf8Encoding     = 6
	defaultCollation = 100
	heapMethod       = 2
	btreeMethod      = 403
	firstConnector   = 11100
)

func pgRelations() []*relation {
	return []*relation{
		define(Schema, "pg_database", `oid:oid datname datdba:oid encoding:int4 datlocprovider=c datistemplate:bool=f datallowconn:bool=t
			datconnlimit:int4=-1 dattablespace:oid=0 datcollate=C datctype=C daticulocale datcollversion datacl:text[]`,
			func(c *Catalog, emit func(row)) {
				emit(row{"oid": databaseOID, "datname": Database, "datdba": c.owner.oid, "encoding": utf8Encoding})
			}),
		define(Schema, "pg_namespace", "oid:oid nspname nspowner:oid nspacl:text[]", func(c *Catalog, emit func(row)) {
			for _, name := range slices.Sorted(maps.Keys(namespaces)) {
				emit(row{"oid": namespaces[name], "nspname": name, "nspowner": c.owner.oid})
			}
		}),
		define(Schema, "pg_class", `oid:oid relname relnamespace:oid reltype:oid=0 reloftype:oid=0 relowner:oid relam:oid relfilenode:oid=0
			reltablespace:oid=0 relpages:int4=0 reltuples:real=-1 relallvisible:int4=0 reltoastrelid:oid=0 relhasindex:bool relisshared:bool=f
			relpersistence=p relkind relnatts:int2 relchecks:int2=0 relhasrules:bool=f relhastriggers:bool=f relhassubclass:bool=f
			relrowsecurity:bool=f relforcerowsecurity:bool=f relispopulated:bool=t relreplident relispartition:bool=f relacl:text[]
			reloptions:text[] relpartbound`, classRows),
		define(Schema, "pg_attribute", `attrelid:oid attname atttypid:oid attstattarget:int4=-1 attlen:int2 attnum:int2 attndims:int4
			atttypmod:int4 attstorage attcompression= attnotnull:bool atthasdef:bool atthasmissing:bool=f attidentity= attgenerated
			attisdropped:bool=f attislocal:bool=t attinhcount:int4=0 attcollation:oid attacl:text[] attoptions:text[] attfdwoptions:text[]`, attributeRows),
		define(Schema, "pg_attrdef", "oid:oid=0 adrelid:oid adnum:int2 adbin", func(c *Catalog, emit func(row)) {
			c.eachColumn(func(k *class, i int) {
				if e := k.expression(i); e != "" {
					emit(row{"adrelid": k.oid, "adnum": i + 1, "adbin": e})
				}
			})
		}),
		define(Schema, "pg_type", `oid:oid typname typnamespace:oid=11 typowner:oid typlen:int2 typtype typcategory typisdefined:bool=t typdelim=,
			typrelid:oid=0 typelem:oid=0 typarray:oid=0 typinput typstorage typnotnull:bool=f typbasetype:oid=0 typtypmod:int4=-1 typndims:int4=0
			typcollation:oid typdefault typacl:text[]`, typeRows),
		define(Schema, "pg_index", `indexrelid:oid indrelid:oid indnatts:int2 indnkeyatts:int2 indisunique:bool=t indnullsnotdistinct:bool=f
			indisprimary:bool=t indisexclusion:bool=f indimmediate:bool=t indisclustered:bool=f indisvalid:bool=t indisready:bool=t indislive:bool=t
			indisreplident:bool=f indkey:int2[] indoption:int2[] indexprs indpred`, func(c *Catalog, emit func(row)) {
			c.eachKey(func(k *class, key []int) {
				emit(row{"indexrelid": k.index.oid, "indrelid": k.oid, "indnatts": len(key), "indnkeyatts": len(key), "indkey": key, "indoption": make([]int, len(key))})
			})
		}),
		define(Schema, "pg_constraint", `oid:oid conname connamespace:oid contype=p condeferrable:bool=f condeferred:bool=f convalidated:bool=t
			conrelid:oid contypid:oid=0 conindid:oid conparentid:oid=0 confrelid:oid=0 confupdtype confdeltype confmatchtype conislocal:bool=t
			coninhcount:int4=0 connoinherit:bool=t conkey:int2[] confkey:int2[] conbin`, func(c *Catalog, emit func(row)) {
			c.eachKey(func(k *class, key []int) {
				emit(row{"oid": k.constraintOID(), "conname": k.index.name, "connamespace": namespaces[k.schema], "conrelid": k.oid, "conindid": k.index.oid, "conkey": key})
			})
		}),
		define(Schema, "pg_description", "objoid:oid classoid:oid=1259 objsubid:int4 description", descriptionRows),
		define(Schema, "pg_am", "oid:oid amname amtype=t", func(c *Catalog, emit func(row)) {
			emit(row{"oid": heapMethod, "amname": "heap"})
			emit(row{"oid": btreeMethod, "amname": "btree", "amtype": "i"})
			for i, name := range c.connectors() {
				emit(row{"oid": firstConnector + i, "amname": name})
			}
		}),
		define(Schema, "pg_collation", "oid:oid collname collnamespace:oid=11 collcollate=C collctype=C", func(_ *Catalog, emit func(row)) {
			emit(row{"oid": defaultCollation, "collname": "default"})
			emit(row{"oid": 950, "collname": "C"})
			emit(row{"oid": 951, "collname": "POSIX"})
		}),
		define(Schema, "pg_roles", `rolname rolsuper:bool rolinherit:bool=t rolcreaterole:bool=f rolcreatedb:bool=f rolcanlogin:bool=t
			rolreplication:bool=f rolconnlimit:int4=-1 rolpassword=******** rolvaliduntil:time rolbypassrls:bool=f rolconfig:text[] oid:oid`,
			func(c *Catalog, emit func(row)) {
				for _, r := range c.roles {
					emit(row{"oid": r.oid, "rolname": r.Name, "rolsuper": r.Admin})
				}
			}),
		define(Schema, "pg_user", "usename usesysid:oid usecreatedb:bool=f usesuper:bool passwd=******** valuntil:time", func(c *Catalog, emit func(row)) {
			for _, r := range c.roles {
				emit(row{"usesysid": r.oid, "usename": r.Name, "usesuper": r.Admin})
			}
		}),
		define(Schema, "pg_settings", "name setting unit short_desc vartype boot_val", func(c *Catalog, emit func(row)) {
			for _, e := range c.server.Settings.All() {
				emit(row{"name": e.Name, "setting": e.Value, "short_desc": e.Description, "vartype": e.Type, "boot_val": e.Default})
			}
		}),
		define(Schema, "pg_tables", "schemaname tablename tableowner tablespace hasindexes:bool", func(c *Catalog, emit func(row)) {
			c.eachOfKind("r", func(k *class) {
				emit(row{"schemaname": k.schema, "tablename": k.name, "tableowner": c.owner.Name, "hasindexes": k.index != nil})
			})
		}),
		define(Schema, "pg_views", "schemaname viewname viewowner definition", func(c *Catalog, emit func(row)) {
			c.eachOfKind("v", func(k *class) {
				emit(row{"schemaname": k.schema, "viewname": k.name, "viewowner": c.owner.Name, "definition": k.definition()})
			})
		}),
		define(Schema, "pg_matviews", "schemaname matviewname matviewowner tablespace hasindexes:bool=f ispopulated:bool=t definition",
			func(c *Catalog, emit func(row)) {
				c.eachOfKind("m", func(k *class) {
					emit(row{"schemaname": k.schema, "matviewname": k.name, "matviewowner": c.owner.Name, "definition": k.definition()})
				})
			}),
	}
}

// emptyRelations are about what asof lacks, and have the columns by which clients find that out.
func emptyRelations() (all []*relation) {
	for _, r := range [][2]string{
		{"pg_auth_members", "roleid:oid member:oid grantor:oid admin_option:bool"},
		{"pg_enum", "oid:oid enumtypid:oid enumsortorder:real enumlabel"},
		{"pg_extension", "oid:oid extname extowner:oid extnamespace:oid extversion"},
		{"pg_inherits", "inhrelid:oid inhparent:oid inhseqno:int4 inhdetachpending:bool"},
		{"pg_policy", "oid:oid polname polrelid:oid polcmd polpermissive:bool polroles:oid[] polqual polwithcheck"},
		{"pg_publication", "oid:oid pubname pubowner:oid puballtables:bool pubinsert:bool pubupdate:bool pubdelete:bool pubtruncate:bool pubviaroot:bool"},
		{"pg_publication_namespace", "oid:oid pnpubid:oid pnnspid:oid"},
		{"pg_publication_rel", "oid:oid prpubid:oid prrelid:oid prqual prattrs:int2[]"},
		{"pg_range", "rngtypid:oid rngsubtype:oid rngmultitypid:oid"},
		{"pg_rewrite", "oid:oid rulename ev_class:oid ev_type ev_enabled is_instead:bool"},
		{"pg_statistic_ext", "oid:oid stxrelid:oid stxname stxnamespace:oid stxstattarget:int4 stxkeys:int2[] stxkind:text[]"},
		{"pg_tablespace", "oid:oid spcname spcowner:oid"},
	} {
		all = append(all, define(Schema, r[0], r[1], nil))
	}
	return all
}

func (c *Catalog) eachOfKind(kind string, visit func(*class)) {
	for _, k := range c.classes {
		if k.kind == kind {
			visit(k)
		}
	}
}

func (c *Catalog) eachColumn(visit func(k *class, column int)) {
	for _, k := range c.classes {
		for i := range k.Columns {
			visit(k, i)
		}
	}
}

// eachKey visits the tables that have a primary key. Its columns count from 1.
func (c *Catalog) eachKey(visit func(k *class, key []int)) {
	for _, k := range c.classes {
		if k.index == nil {
			continue
		}
		key := slices.Clone(k.Key)
		for i := range key {
			key[i]++
		}
		visit(k, key)
	}
}

func (k *class) definition() any {
	if k.Definition == nil {
		return nil
	}
	return " " + k.Definition() + ";"
}

// connectors lists those in use. Each is shown as the access method of its tables.
func (c *Catalog) connectors() (names []string) {
	for _, k := range c.classes {
		if k.Kind == planner.ConnectorTable && !slices.Contains(names, k.Connector) {
			names = append(names, k.Connector)
		}
	}
	return names
}

func classRows(c *Catalog, emit func(row)) {
	connectors := c.connectors()
	for _, k := range c.classes {
		method := map[string]int{"r": heapMethod, "m": heapMethod, "i": btreeMethod}[k.kind]
		if k.Kind == planner.ConnectorTable {
			method = firstConnector + slices.Index(connectors, k.Connector)
		}
		emit(row{
			"oid": k.oid, "relname": k.name, "relnamespace": namespaces[k.schema], "relowner": c.owner.oid, "relam": method,
			"relhasindex": k.index != nil, "relkind": k.kind, "relnatts": len(k.Columns), "relreplident": choose(k.kind == "r" || k.kind == "m", "d", "n"),
		})
	}
}

func attributeRows(c *Catalog, emit func(row)) {
	c.eachColumn(func(k *class, i int) {
		column := k.Columns[i]
		t, computed := typeOf(column.Type), column.Computed != nil
		emit(row{
			"attrelid": k.oid, "attname": column.Name, "attnum": i + 1, "atttypid": t.oid, "attlen": t.size, "atttypmod": int(column.Type.Modifier()),
			"attndims": choose(t.element != nil, 1, 0), "attstorage": t.storage(), "attcollation": t.collation(), "attnotnull": k.notNull(i),
			"atthasdef": computed, "attgenerated": choose(computed, "s", ""),
		})
	})
}

func descriptionRows(c *Catalog, emit func(row)) {
	for _, k := range c.classes {
		if k.Comment != "" {
			emit(row{"objoid": k.oid, "objsubid": 0, "description": k.Comment})
		}
	}
	c.eachColumn(func(k *class, i int) {
		if comment := k.Columns[i].Comment; comment != "" {
			emit(row{"objoid": k.oid, "objsubid": i + 1, "description": comment})
		}
	})
}
