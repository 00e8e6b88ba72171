"""A viser server that prints nothing, keeps to its port, and answers no page but its own."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import functools
import html
import ipaddress
import logging
import re
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

import rich
import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.protocol import State

from sim_node.core.errors import InputError

SCRIPTS = sorted(Path(__file__).with_name("input").glob("*.js"))
USUAL_PORTS = range(8080, 8180)
PING_PERIOD, MAX_SILENCE = 0.25, 1.0  # s
HOST_HEADER = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d+)?")
# The page may reach its own server alone, whatever its address asks for, and no other page may frame it.
POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://{host} wss://{host}; "
    "base-uri 'none'; frame-ancestors 'none'"
)

_starting = threading.Lock()
# A tab that is closed or stalls is no fault, but websockets logs it with a traceback.
_socket_log = logging.Logger("sim.viewer.sockets", logging.CRITICAL)


def with_head(page: str, title: str, scripts: Sequence[Path] = ()) -> str:
    """viser's page under our title, and with scripts that run before its own."""
    code = "".join(f"<script>{script.read_text(encoding='utf-8')}</script>" for script in scripts)
    return page.replace("<title>Viser</title>", f"<title>{html.escape(title)}</title>{code}", 1)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"the viewer's port is a number from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [*USUAL_PORTS, 0] if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                why = str(getattr(error, "strerror", error)).partition(" (")[0]
                raise InputError(
                    f"the viewer cannot listen on {host}, port {candidate} ({why}). "
                    "Give an address of this computer, such as 127.0.0.1, and a port from 1024 up."
                ) from None
    raise InputError(f"the viewer's port {port} is in use. Choose another, or leave it out for a free one.")


class ViewerServer(viser.ViserServer):
    def __init__(self, host: str, port: int | None, title: str = "sim") -> None:
        self._title = title
        listener = _listen(host, port)
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        self._own_names = {"localhost", host.lower()}
        if not bound.is_loopback:
            own = socket.gethostname().lower()
            self._own_names |= {own, f"{own}.local"}
        shown = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/"
        self._sockets: tuple[ServerConnection, ...] = ()  # replaced whole, as other threads read it
        self._heard: dict[ServerConnection, float] = {}  # when each tab last answered
        self._is_guarded = self._is_stopped = False
        # viser has no option for a socket or for a check of requests, so both go in through its call to websockets.
        with _starting, rich.get_console().capture():
            serve = websockets.asyncio.server.serve
            setattr(websockets.asyncio.server, "serve", functools.partial(self._serve, serve, listener))  # noqa: B010
            try:
                super().__init__(host, port or 0, verbose=False)
            finally:
                setattr(websockets.asyncio.server, "serve", serve)  # noqa: B010
        if not self._is_guarded:
            self.stop()
            listener.close()
            raise InputError(
                f"the viewer does not work with viser {viser.__version__}. Run: pip install 'viser==1.1.*'"
            )

    def _serve(self, serve: Callable[..., Any], listener: socket.socket, handler: Any, *_: Any, **options: Any) -> Any:
        # This is the server's thread, and a capture holds for one thread.
        rich.get_console().begin_capture()
        self._is_guarded = True
        options["process_request"] = functools.partial(self._answer, options["process_request"])
        options.update(sock=listener, logger=_socket_log, max_size=2**20, create_connection=self._accept)
        return serve(functools.partial(self._handle, handler), **options)

    async def _handle(self, handler: Callable[[ServerConnection], Awaitable[None]], tab: ServerConnection) -> None:
        listening = asyncio.create_task(self._listen_to(tab))
        try:
            await handler(tab)
        finally:
            listening.cancel()
            self._heard.pop(tab, None)

    async def _listen_to(self, tab: ServerConnection) -> None:
        """A ping queues behind the frames, so its answer says that they have arrived, whatever lies on the way."""
        with contextlib.suppress(ConnectionClosed):
            while True:
                self._heard[tab] = time.monotonic()
                await asyncio.sleep(PING_PERIOD)
                await (await tab.ping())

    def _accept(self, *arguments: Any, **options: Any) -> ServerConnection:
        connection = ServerConnection(*arguments, **options)
        self._sockets = (*(other for other in self._sockets if other.state is not State.CLOSED), connection)
        return connection

    @property
    def has_ready_tab(self) -> bool:
        """Whether some tab keeps up with what it is sent."""
        lately = time.monotonic() - MAX_SILENCE
        return any(
            heard > lately and not tab.transport.get_write_buffer_size() for tab, heard in self._heard.copy().items()
        )

    def _answer(self, answer: Callable[..., Any], connection: ServerConnection, request: Request) -> Response | None:
        host = ",".join(request.headers.get_all("Host")).lower()
        origins = {origin.lower() for origin in request.headers.get_all("Origin")}
        if not self._is_own(host) or origins - {f"http://{host}", f"https://{host}"}:
            return connection.respond(HTTPStatus.FORBIDDEN, f"The viewer answers only its own page. Open {self.url}\n")
        # The page is edited on its way, so it must not come zipped.
        if "Accept-Encoding" in request.headers:
            del request.headers["Accept-Encoding"]
        if response := answer(connection, request):
            if response.headers.get("Content-Type", "").startswith("text/html"):
                response.body = with_head(response.body.decode(), self._title, SCRIPTS).encode(errors="replace")
                del response.headers["Content-Length"]
                response.headers["Content-Length"] = str(len(response.body))
            response.headers["Content-Security-Policy"] = POLICY.format(host=host)
        return response

    def _is_own(self, host: str) -> bool:
        """Any port and any address will do, for tunnels. Another name is a site that has pointed its DNS at us."""
        if not (match := HOST_HEADER.fullmatch(host)):
            return False
        with contextlib.suppress(ValueError):
            return bool(ipaddress.ip_address(match["six"] or match["name"]))
        return match["name"] in self._own_names

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel at any tab's request."""

    def stop(self) -> None:
        if not self._is_stopped:
            self._is_stopped = True
            # A stalled tab would never answer a polite goodbye.
            self.get_event_loop().call_soon_threadsafe(self._hang_up)
            super().stop()

    def _hang_up(self) -> None:
        for connection in self._sockets:
            # One that was accepted just now has no transport yet.
            with contextlib.suppress(AttributeError):
                connection.transport.abort()
