"""A real HTTP server on loopback, which records requests and answers from a script."""

import email
import email.policy
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

HANG, HANG_UP = "hang", "hang up"
# A reply that starts like this, and then goes on for ever, one byte at a time.
DRIP_HEADERS = b"HTTP/1.1 200 OK\r\nX-Slow: "
DRIP_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"
DRIP_EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
ONE_EVENT = DRIP_EVENTS + b"data: one\n\n"  # Silence follows.


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    content: bytes
    client_port: int  # Requests on one connection have the same.

    def __str__(self):
        return f"{self.method} {self.target}\n{self.headers}{self.content!r}"


class Server(ThreadingHTTPServer):
    """Gives the replies in `script` in turn, and 200 after the last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.script = []
        self.stopping = threading.Event()
        self.disconnected = threading.Event()
        self.gave_up = threading.Event()  # A client closed its connection during a dripping reply.

    def reply(self, status, content=b"", times=1, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.script += [(status, named, content)] * times

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()
        self.server.disconnected.set()

    def answer(self):
        server = self.server
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        target = self.requestline.split()[1]
        port = self.client_address[1]
        server.received.append(Received(self.command, target, self.headers, content, port))
        step = server.script.pop(0) if server.script else (200, {}, b"{}")
        if step in (HANG, HANG_UP, ONE_EVENT):
            self.wfile.write(step if step == ONE_EVENT else b"")
            server.stopping.wait(0 if step == HANG_UP else None)
            self.close_connection = True
            return
        if step in (DRIP_HEADERS, DRIP_BODY, DRIP_EVENTS):
            self.drip(step)
            return
        status, headers, content = step
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def drip(self, start):
        self.close_connection = True
        try:
            self.wfile.write(start)
            while not self.server.stopping.wait(0.02):
                self.wfile.write(b"x")
        except ConnectionError:
            self.server.gave_up.set()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


def refusing_socket():
    """Return a socket that holds a loopback port, and refuses connections to it."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def clients(**settings):
    """Return the options of a toolset that is given a sync and an async client."""
    settings["verify"] = False  # Nothing here is TLS, and loading certificates is slow.
    settings.setdefault("limits", httpx2.Limits(max_keepalive_connections=0))  # Nothing to close.
    return {
        "http_client": httpx2.Client(**settings),
        "async_http_client": httpx2.AsyncClient(**settings),
    }


def parts_of(request):
    """Return each part of a multipart request as (name, filename, media type, content)."""
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + request.content, policy=email.policy.HTTP)
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["content-type"],
            part.get_payload(decode=True),
        )
        for part in message.iter_parts()
    ]
