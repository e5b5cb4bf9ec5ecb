"""Fixtures for downloads, which reach only sockets of their own."""

import hashlib
import http.server
import re
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from huggingface_hub import close_session, constants


class FileHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = server.files.get(self.path)
        if server.refusals:
            body = server.refusals.pop(0) or body
        if body is None or isinstance(body, int):
            self.send_response(body or 404)
            self.end_headers()
            return
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if wanted and server.honours_ranges:
            start, size = max(0, int(wanted[1]) - server.range_slip), len(body)
            body = body[start : int(wanted[2] or size) + 1]
            self.send_response(206 if body else 416)
            span = f"{start}-{start + len(body) - 1}" if body else "*"
            self.send_header("Content-Range", f"bytes {span}/{size}")
        else:
            self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        if body.startswith(b"<html"):
            self.send_header("Content-Type", "text/html")
        self.end_headers()
        if server.breaks and len(body) > 100_000:
            server.breaks -= 1
            body = body[:70_000]
        server.sent += len(body)
        self.wfile.write(body)

    def do_HEAD(self):
        body = self.server.files.get(self.path)
        self.send_response(404 if body is None else 200)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()

    def end_headers(self):
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        super().end_headers()

    def log_message(self, *_):
        pass


class SocksHandler(socketserver.StreamRequestHandler):
    """Accepts a SOCKS5 connection to any address, and then answers as the file server itself."""

    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(10)  # the request, with an IPv4 address
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        FileHandler(self.request, self.client_address, self.server.file_server)


@contextmanager
def serving(handler, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(monkeypatch):
    """Serves `files`, counts the bytes `sent`, and cuts off the next `breaks` large replies.

    The next replies have the statuses in `refusals`, where None is a usual reply. All have the
    `headers`. A range starts `range_slip` bytes too early. The client's `pauses` take no time.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(FileHandler) as server:
        server.files, server.sent, server.breaks, server.honours_ranges = {}, 0, 0, True
        server.refusals, server.range_slip, server.headers, server.pauses = [], 0, {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(time, "sleep", server.pauses.append)
        yield server


@pytest.fixture
def socks_proxy(server, monkeypatch):
    """Sets ALL_PROXY to a proxy through which every address leads to `server`."""
    with serving(SocksHandler) as proxy:
        proxy.file_server = server
        for name in ("no_proxy", "http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_port}")
        yield


@pytest.fixture
def untrusted_url(tmp_path, monkeypatch):
    """The address of a server whose certificate is self-signed."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(FileHandler, tls) as server:
        yield f"https://127.0.0.1:{server.server_port}"


@pytest.fixture
def dead_url(monkeypatch):
    """An address that refuses connections: a port that is held, but not listened on."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def use_hub(monkeypatch, tmp_path):
    def use_hub(url):
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    close_session()  # the client reads the proxy settings when it is made
    yield use_hub
    close_session()
