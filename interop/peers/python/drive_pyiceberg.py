"""Runs the Python that it is sent, a JSON string to a line, and answers with what that left in `out`."""

import contextlib
import json
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlparse

import pyarrow as pa
from pyiceberg import exceptions
from pyiceberg.catalog.rest import CreateTableRequest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import CommitTableRequest

STATUSES = {
    exceptions.NoSuchTableError: 404,
    exceptions.NoSuchNamespaceError: 404,
    exceptions.TableAlreadyExistsError: 409,
    exceptions.NamespaceAlreadyExistsError: 409,
    exceptions.CommitFailedException: 409,
    PermissionError: 401,
}


def serve_rest(catalog, secret):
    """Puts the REST protocol in front of a catalog. pyiceberg parses and applies each request."""

    def route(path, body, authorization):
        if path == ["oauth", "tokens"]:
            if parse_qs(body.decode()).get("client_secret") != [secret]:
                raise PermissionError("wrong secret")
            return {"access_token": "issued", "token_type": "bearer", "expires_in": 3600}
        if authorization != "Bearer issued":
            raise PermissionError("wrong token")
        if path == ["config"]:
            return {"defaults": {}, "overrides": {"prefix": "lake"}}
        assert path[:2] == ["lake", "namespaces"], path
        if len(path) == 2:
            catalog.create_namespace(tuple(json.loads(body)["namespace"]))
            return {}
        namespace = tuple(path[2].split("\x1f"))
        if len(path) == 4:
            fields = {"location": None, "write-order": None, **json.loads(body)}
            new = CreateTableRequest.model_validate_json(json.dumps(fields))
            table = catalog.create_table((*namespace, new.name), new.table_schema, partition_spec=new.partition_spec, properties=new.properties)
        else:
            table = catalog.load_table((*namespace, path[4]))
            if body:
                commit = CommitTableRequest.model_validate_json(body)
                table = catalog.commit_table(table, commit.requirements, commit.updates)
        return {"metadata-location": table.metadata_location, "metadata": json.loads(table.metadata.model_dump_json())}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = [unquote(part) for part in urlparse(self.path).path.split("/")[2:]]
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, answer = 200, route(path, body, self.headers.get("Authorization"))
            except Exception as e:
                status, answer = STATUSES.get(type(e), 400), {"error": {"message": repr(e)}}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def rows(table, *tuples):
    """Returns tuples as Arrow data for a table."""
    schema = table.schema().as_arrow()
    return pa.Table.from_pylist([dict(zip(schema.names, row)) for row in tuples], schema=schema)


def show(table, **scan):
    """Returns a table's rows, each as its values with spaces between them."""
    found = table.refresh().scan(**scan).to_arrow().to_pylist()
    return sorted(" ".join("NULL" if v is None else str(v) for v in row.values()) for row in found)


scope = {"pa": pa, "SqlCatalog": SqlCatalog, "serve_rest": serve_rest, "rows": rows, "show": show}
for line in sys.stdin:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(json.loads(line), scope)
        reply = {"out": [str(value) for value in scope.pop("out", [])]}
    except Exception:
        reply = {"error": traceback.format_exc()}
    print(json.dumps(reply), flush=True)
