"""The application factory and the HTTP server."""

import gc
import logging
import signal
import socket
import sys
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from storyfold import __version__
from storyfold.config.load import Config
from storyfold.errors import ConfigError, InputError, StoreError
from storyfold.report.registry import collect_attributes
from storyfold.report.server.context import ServerContext
from storyfold.report.server.middleware import SecurityMiddleware, is_loopback
from storyfold.report.site import ASSETS, Page, templates
from storyfold.store.engine import Store
from storyfold.store.filters import UnknownIdError

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3
_NOT_FOUND_MESSAGE = "There is nothing at this address."


def create_app(store: Store, config: Config) -> FastAPI:
    """Create the application, with the `router` of every module of this package that defines one."""
    app = FastAPI(
        title="Storyfold",
        summary="Stories, articles, topics, sources and digests, read-only.",
        version=__version__,
        docs_url=None,  # both of FastAPI's documentation pages load scripts from a CDN
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for exception_type in (HTTPException, RequestValidationError, InputError, StoreError):
        app.add_exception_handler(exception_type, _handle_exception)
    app.state.context = ServerContext(store, config)
    for router in collect_attributes("storyfold.report.server", "router"):
        app.include_router(router)
    app.mount("/assets", StaticFiles(directory=ASSETS))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(SecurityMiddleware, settings=config.settings)
    return app


def run_server(store: Store, config: Config, *, host: str, port: int) -> None:
    """Serve until SIGINT or SIGTERM."""
    with _create_listener(host, port) as listener:
        app = create_app(store, replace(config, settings=config.settings.model_copy(update={"host": host})))
        for name in templates.list_templates():
            templates.get_template(name)  # compile it before the first request
        server_config = uvicorn.Config(
            app,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        address = f"[{host}]" if ":" in host else host
        exposure = "" if is_loopback(host) else " to anyone who can reach it"
        log.info("Serving http://%s:%d/%s", address, listener.getsockname()[1], exposure)
        # SQLite releases the GIL for every row, and with a busy thread would wait 5 ms to reacquire it.
        sys.setswitchinterval(0.0001)
        gc.freeze()  # a full collection would scan every imported object, and delay a request by 40 ms
        server = uvicorn.Server(server_config)
        # uvicorn raises the signal again once it has stopped, which would skip the caller's cleanup.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, server.handle_exit)
        server.run([listener])


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ConfigError(f"cannot listen on {host}, port {port}: {reason}") from None
    # Connections inherit this. Without it, a small reply on a keep-alive connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _handle_exception(request: Request, error: Exception) -> Response:
    """Return an HTML error page, or JSON for the API and for server errors."""
    status, message, headers = _describe_error(error)
    path = request.scope["path"]
    if path.startswith("/api/") or path in ("/healthz", "/metrics") or status >= 500:
        return JSONResponse({"detail": message}, status, headers)
    values = {"heading": HTTPStatus(status).phrase.capitalize(), "message": message}
    try:
        with request.app.state.context.open_site() as site:
            return HTMLResponse(site.render(Page(path[1:], "error.html", values)), status, headers)
    except StoreError as store_error:
        return _handle_exception(request, store_error)


def _describe_error(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    if isinstance(error, HTTPException):
        return (
            error.status_code,
            _NOT_FOUND_MESSAGE if error.status_code == 404 else error.detail,
            error.headers,
        )
    if isinstance(error, RequestValidationError):
        detail = error.errors()[0]
        return 404 if detail["loc"][0] == "path" else 422, f"{detail['loc'][-1]}: {detail['msg']}", None
    if isinstance(error, InputError):
        return 404 if isinstance(error, UnknownIdError) else 400, str(error), None
    log.error("%s", error)  # the message names the database, so it is not sent to the client
    return 503, "The store cannot be read just now.", None
