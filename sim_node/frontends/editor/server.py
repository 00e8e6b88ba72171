"""Serves the page and its one file, to its own user's browser and to no other site or user."""

from __future__ import annotations

import errno
import json
import re
import secrets
import socketserver
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.frontends.editor.map_file import ChangedOnDisk, MapFile
from sim_node.frontends.editor.preview import preview

PAGE = Path(__file__).with_name("page")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# Any port, so that an SSH tunnel works. Another name is a site that has pointed its DNS at us.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, problem: str) -> None:
        super().__init__(problem)
        self.status = status


class EditorServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    # A browser asks for all the modules at once.
    request_queue_size = 64

    def __init__(self, file: MapFile, port: int = 0) -> None:
        self.file = file
        self.pages = {f"/{path.name}": path for path in PAGE.iterdir() if path.suffix in TYPES}
        self.pages["/"] = PAGE / "index.html"
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            why = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
            raise InputError(f"port {port} {why}. Choose another --port, or leave it out for a free one.") from None
        # Every user of the machine can reach the port, but only ours sees this address.
        self.key = secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.key}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A tab that is closed in mid-request is no fault.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: EditorServer
    timeout = 30

    def do_GET(self) -> None:
        key, _, path = self.path.partition("?")[0][1:].partition("/")
        try:
            self._check_sender(key)
            path = f"/{path}"
            if path in self.server.pages:
                page = self.server.pages[path]
                self._send(HTTPStatus.OK, TYPES[page.suffix], page.read_bytes())
            else:
                self._send_json(HTTPStatus.OK, self._answer(path))
        except Refusal as refusal:
            self._send_json(refusal.status, {"problem": str(refusal)})
        except InputError as error:
            status = HTTPStatus.CONFLICT if isinstance(error, ChangedOnDisk) else HTTPStatus.UNPROCESSABLE_ENTITY
            self._send_json(status, {"problem": str(error)})

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every keystroke would bury the URL."""

    def _check_sender(self, key: str) -> None:
        host = self.headers.get("Host", "").lower()
        is_own_page = OWN_HOST.fullmatch(host) and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (is_own_page and secrets.compare_digest(key.encode(), self.server.key.encode())):
            raise Refusal(
                HTTPStatus.FORBIDDEN, "The editor answers only its own page. Open the address that it printed."
            )

    def _answer(self, path: str) -> dict[str, Any]:
        file = self.server.file
        match self.command, path:
            case "GET", "/api/file":
                return {"name": file.path.name, "path": file.full_path, **file.read()._asdict()}
            case "GET", "/api/status":
                return {"path": file.full_path, "version": file.version()}
            case "POST", "/api/preview":
                return preview(self._body()["text"], file.path)
            case "POST", "/api/save":
                body = self._body()
                if error := preview(body["text"], file.path).get("error"):
                    place = f"line {error['line']}: " if error["line"] else ""
                    raise InputError(f"The simulator could not load this: {place}{error['text']}")
                return file.save(body["text"], body.get("version"), bool(body.get("keep_copy")))._asdict()
        raise Refusal(HTTPStatus.NOT_FOUND, f"There is no such page. Open {self.server.url}")

    def _body(self) -> dict[str, Any]:
        # Another site's form can post text, but it cannot call it JSON.
        if self.headers.get_content_type() != "application/json":
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        size = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,18}", size):
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(size) > limits.TEXT_BYTES:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The text is over {limits.TEXT_BYTES // 2**20} MiB.")
        try:
            body = json.loads(self.rfile.read(int(size)))
            body["text"].encode()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Refusal(HTTPStatus.BAD_REQUEST, 'Send {"text": ...}, holding valid Unicode.') from None
        # A tab may have outlived its own server.
        if body.get("path", own := self.server.file.full_path) != own:
            raise Refusal(HTTPStatus.CONFLICT, f"This port now serves {own}, which is not this page's file.")
        return body

    def _send_json(self, status: HTTPStatus, answer: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(answer).encode())

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        for name, value in {**HEADERS, "Content-Type": f"{kind}; charset=utf-8"}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
