import http.server
import re
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from mek.reporting import Reporter


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def write(content, name="vectors.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def keyed_vectors():
    from gensim.models import KeyedVectors

    words = ["the", "Zürich", "東京", "£", "1984", *(f"word{n}" for n in range(300))]
    keyed = KeyedVectors(7)
    keyed.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 7)))
    return keyed


class Recorder(Reporter):
    def __init__(self):
        self.notes, self.tasks = [], {}

    def note(self, message):
        self.notes.append(message)

    @contextmanager
    def task(self, description, total=None):
        amounts = []
        yield amounts.append
        self.tasks[description] = (sum(amounts), total)


@pytest.fixture
def recorder():
    return Recorder()


class FileHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = server.files.get(self.path)
        if body is None or isinstance(body, int):
            self.send_error(body or 404)
            return
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if wanted and server.honours_ranges:
            body = body[int(wanted[1]) : int(wanted[2] or len(body)) + 1]
            self.send_response(206 if body else 416)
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

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves `files`, counts the bytes `sent`, and cuts off the next `breaks` large replies."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.files, server.sent, server.breaks, server.honours_ranges = {}, 0, 0, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_url(monkeypatch):
    """An address that refuses connections: a port that is held, but not listened on."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
