"""A loopback mock of Wikimedia's dump server."""

import hashlib
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from storyfold.config.settings import Settings


class DumpServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = Settings(dumps_url=f"{self.url}/exports/", contact="ops@example.org")
        self.files = {}
        self.faults = defaultdict(list)
        """For each path, the faults of its next GETs: "drop", "garble", or a status, headers and body."""
        self.requests = []
        self.lists_directories = self.supports_ranges = self.supports_head = True
        self.max_connections, self.rejected_count = 100, 0
        self.delay = self.active_count = self.max_active_count = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may disconnect once it has read enough."""

    def publish_dump(self, day, parts, complete=True):
        """Add an export, and return the paths of the parts."""
        directory = f"/exports/eswiki/{day}/xml/bzip2/"
        parts_by_name = {f"eswiki-{day}-p{number}.xml.bz2": part for number, part in enumerate(parts, 1)}
        self.files |= {directory + name: part for name, part in parts_by_name.items()}
        if complete:
            sums = (f"{hashlib.sha256(part).hexdigest()}  {name}\n" for name, part in parts_by_name.items())
            self.files[directory + "SHA256SUMS"] = "".join(sums).encode()
        return [directory + name for name in parts_by_name]

    def get_body(self, path):
        inner_xml = {name.removeprefix(path).split("/")[0] for name in self.files if name.startswith(path)}
        if path.endswith("/") and inner_xml and self.lists_directories:
            return "".join(f'<a href="{name}/">{name}/</a>\n' for name in inner_xml).encode()
        return self.files.get(path)

    def get_requests(self, path):
        return [request for request in self.requests if (request.command, request.path) == ("GET", path)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        self.time = time.monotonic()
        with server.lock:
            server.requests.append(self)
            if server.active_count == server.max_connections:
                server.rejected_count += 1
                return self._send_response(429, {"Retry-After": "0"})
            server.active_count += 1
            server.max_active_count = max(server.max_active_count, server.active_count)
        time.sleep(server.delay)
        with server.lock:
            server.active_count -= 1
        faults = server.faults[self.path] if self.command == "GET" else []
        fault, body = faults.pop(0) if faults else None, server.get_body(self.path)
        if isinstance(fault, tuple):
            return self._send_response(*fault)
        if body is None:
            return self._send_response(404, {})
        status, headers = 200, {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if self.headers["Range"] and server.supports_ranges:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return self._send_response(416, {})
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        sent = {"drop": body[: len(body) // 2], "garble": body[::-1]}.get(fault, body)
        return self._send_response(status, headers | {"Content-Length": len(body)}, sent)

    def do_HEAD(self):
        return self.do_GET() if self.server.supports_head else self._send_response(501, {})

    def _send_response(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
