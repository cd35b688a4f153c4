"""Drives psycopg 3 with its default settings. Arguments: HOST:PORT, and whether that is asof."""

import datetime as dt
import sys
import threading
import uuid
from decimal import Decimal

import psycopg
from psycopg import errors
from psycopg.types.json import Jsonb

URL, ASOF = f"postgres://postgres@{sys.argv[1]}/postgres", sys.argv[2] == "true"
conn = psycopg.connect(URL)


def same(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def fails(kind, action):
    try:
        action()
    except kind as e:
        return e
    raise AssertionError(f"no {kind.__name__}")


def rows(query, *args):
    return conn.execute(query, args or None).fetchall()


def ddl():
    conn.execute("CREATE TABLE py_items (id bigint PRIMARY KEY, name text)")
    conn.execute("INSERT INTO py_items VALUES (%s, %s)", (1, "one"))
    conn.execute("CREATE VIEW py_names AS SELECT name FROM py_items")
    same(rows("SELECT * FROM py_names"), [("one",)])


def types():
    values = {
        "boolean": True, "smallint": -7, "integer": 70000, "bigint": -2**63, "real": 1.5, "double precision": -0.1,
        "numeric(12,2)": Decimal("-1234.50"), "numeric": Decimal("12345678901234567890.000100"),
        "text": "it's é😀", "varchar(5)": "", "bytea": b"\x00\xff", "date": dt.date(1999, 12, 31),
        "time": dt.time(23, 59, 59, 999999), "timestamp": dt.datetime(1969, 7, 20, 20, 17, 40, 500),
        "timestamptz": dt.datetime(2026, 1, 2, 3, 4, 5, tzinfo=dt.timezone(dt.timedelta(hours=2))),
        "interval": dt.timedelta(days=-3, microseconds=5), "jsonb": {"a": [1, None, "x"]},
        "uuid": uuid.UUID(int=0x1234 << 100), "integer[]": [1, None, 3], "text[]": ["a b", "", None, "NULL"],
    }
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(values))
    conn.execute(f"CREATE TABLE py_types (n int, {columns})")
    want = tuple(values.values())
    args = [Jsonb(v) if isinstance(v, dict) else v for v in want]
    for n, mark in enumerate(["%s", "%t", "%b"]):
        conn.execute(f"INSERT INTO py_types VALUES ({n}, {', '.join([mark] * len(args))})", args)
    conn.execute(f"INSERT INTO py_types VALUES (3, {', '.join(['%s'] * len(args))})", [None] * len(args))
    for binary in (False, True):
        got = [row[1:] for row in conn.execute("SELECT * FROM py_types ORDER BY n", binary=binary)]
        same(got, [want] * 3 + [(None,) * len(want)])
    for i, arg in enumerate(args):
        same(rows(f"SELECT count(*) FROM py_types WHERE c{i} = %s" + ("::int[]" if arg == [1, None, 3] else ""), arg), [(3,)])


def batches():
    cursor = conn.cursor()
    cursor.executemany("INSERT INTO py_items VALUES (%s, %s)", [(i, f"n{i}") for i in range(2, 501)])
    same(cursor.rowcount, 499)
    conn.commit()
    for i in range(2, 12):  # The driver prepares what it has run five times.
        same(rows("SELECT name FROM py_items WHERE id = %s", i), [(f"n{i}",)])
    with conn.pipeline():
        conn.execute("DELETE FROM py_items WHERE id = ANY (%s)", ([2, 3],))
        same(rows("SELECT count(*) FROM py_items"), [(498,)])
    conn.rollback()
    with conn.cursor("parts") as parts:
        parts.execute("SELECT id FROM py_items WHERE id > %s ORDER BY id", (0,))
        same([row[0] for row in parts], list(range(1, 501)))
    same(sum(1 for _ in cursor.stream("SELECT * FROM py_items")), 500)


def copy():
    odd = [(1001, "tab\tline\n\\"), (1002, None)]
    with conn.cursor().copy("COPY py_items FROM STDIN") as data:
        for row in odd:
            data.write_row(row)
    for options in ("", "(FORMAT binary)"):
        with conn.cursor().copy(f"COPY (SELECT * FROM py_items WHERE id > 1000 ORDER BY id) TO STDOUT {options}") as data:
            data.set_types(["int8", "text"])
            same(list(data.rows()), odd)
    conn.rollback()


def failures():
    conn.execute("DELETE FROM py_items")
    same(fails(errors.UndefinedColumn, lambda: rows("SELECT nme FROM py_items WHERE id = %s", 1)).diag.statement_position, "8")
    fails(errors.InFailedSqlTransaction, lambda: rows("SELECT 1"))
    conn.rollback()
    fails(errors.NotNullViolation, lambda: conn.cursor().executemany("INSERT INTO py_items VALUES (%s)", [(600,), (None,), (601,)]))
    conn.rollback()
    same(rows("SELECT count(*) FROM py_items"), [(500,)])


def cancellation():
    slow = "SELECT count(*) FROM py_items a, py_items b, py_items c, py_items d WHERE a.id + b.id + c.id + d.id > %s"
    timer = threading.Timer(0.2, conn.cancel_safe)
    timer.start()
    fails(errors.QueryCanceled, lambda: rows(slow, 0))
    timer.join()
    conn.rollback()
    conn.execute("SET statement_timeout = 200")
    fails(errors.QueryCanceled, lambda: rows(slow, 0))
    conn.rollback()
    same(rows("SELECT 1"), [(1,)])


def subscription():
    conn.execute("CREATE MATERIALIZED VIEW py_count AS SELECT count(*) FROM py_items")
    conn.commit()
    with conn.cursor("changes") as changes, psycopg.connect(URL, autocommit=True) as other:
        changes.execute("SUBSCRIBE py_count")
        same(changes.fetchmany(100), [("+I", 500)])
        other.execute("DELETE FROM py_items WHERE id = 1")
        same(changes.fetchmany(100), [("-D", 500), ("+I", 499)])


for part in [ddl, types, batches, copy, failures, cancellation] + [subscription] * ASOF:
    part()
    conn.commit()
    print(part.__name__)
conn.close()
