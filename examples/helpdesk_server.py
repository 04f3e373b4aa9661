"""The part of `specs/helpdesk.yaml` that the demo uses, served on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

API_KEY = "demo-key-not-a-secret"


@contextmanager
def serving(tickets: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Yield the base URL of a server that reads and changes `tickets`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            ticket = tickets.get(path.removeprefix("/v1/tickets/"))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            print(f"      The server receives {self.command} {self.path} {body.decode()}".rstrip())
            if self.headers.get("X-Api-Key") != API_KEY:
                self.reply(401, {"message": "The key is wrong."})
            elif (self.command, path) == ("GET", "/v1/tickets"):
                self.reply(200, list(tickets.values()))
            elif ticket is None:
                self.reply(404, {"message": "There is no such ticket."})
            else:
                ticket.update(json.loads(body) if self.command == "PATCH" else {})
                self.reply(200, ticket)

        do_PATCH = do_GET

        def reply(self, status: int, value: Any) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def log_message(self, *_: Any) -> None:
            """Each request is printed above, with its body."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
