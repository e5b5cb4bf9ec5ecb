"""`mek serve`, in a process of its own, over loopback."""

import asyncio
import contextlib
import http.client
import json
import shlex
import signal
import socket
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mek import MekError
from mek.cli.main import main
from mek.errors import EXTRAS, missing_extra
from mek.serving.batcher import Batcher, BusyError


@contextlib.contextmanager
def serving(model, *flags):
    command = [sys.executable, "-m", "mek", "serve", str(model.folder), "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            host, port = process.stderr.readline().strip("/\n").rpartition("//")[2].split(":")
            assert host == "127.0.0.1"
            yield process, (host, int(port))
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(tagger):
    with serving(tagger, "--max_bytes=5000", "--max_texts=10") as (_, address):
        yield address


def ask(address, body=None, path="/predict"):
    with contextlib.closing(http.client.HTTPConnection(*address, timeout=30)) as connection:
        sent = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, sent)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())


def test_replies_are_the_models_own(address, tagger):
    texts = ["Zoë loves 東京.", "", ["Ana", "Silva"], "\ud83d lone"]
    expected = {"results": tagger.predict(texts, n_best=2)}
    assert ask(address, {"texts": texts, "n_best": 2}) == (200, expected)
    assert ask(address, {"texts": []}) == (200, {"results": []})
    assert ask(address, path="/health")[1]["labels"] == ["LOC", "PER"]
    described = ask(address, path="/openapi.json")[1]["paths"]["/predict"]["post"]
    assert "texts" in described["requestBody"]["content"]["application/json"]["schema"]["required"]


def test_many_clients_each_get_their_own_reply(address):
    def echo(client):
        texts = [f"Ana loves {client} {at}" for at in range(client % 4)]
        return [one["text"] for one in ask(address, {"texts": texts})[1]["results"]] == texts

    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(echo, range(300)))


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"texts": ["a"] * 11}, 413, "10 texts"),
        ({"texts": ["a" * 5000]}, 413, "5,000 bytes"),
        ([b" " * 3000] * 2, 413, "5,000 bytes"),  # sent in chunks, with no length
        ({"texts": ["a" * 300], "n_best": 20}, 413, "250 bytes"),
        ({"texts": "Ana"}, 422, "texts: "),
        ({"texts": [7]}, 422, "texts.0: "),
        ({"text": ["Ana"]}, 422, "Send JSON such as"),
        ({"texts": [[["Ana", "x"]]]}, 422, "must be a string or a list of strings"),
        (b"\xff{", 422, "not JSON"),
        (b"[" * 4000, 422, "Send JSON such as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_are_told_why(address, body, status, message):
    found, reply = ask(address, body)
    assert found == status and message in reply["detail"]


def test_a_large_body_is_refused_before_it_is_sent(address):
    with socket.create_connection(address, timeout=10) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_port_in_use_is_named(address, tagger, capsys):
    assert main(["serve", str(tagger.folder), f"--port={address[1]}"]) == 1
    assert f"port {address[1]}" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_lets_a_request_finish(tagger, number):
    body = json.dumps({"texts": ["Ana loves Rome"]}).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
    with serving(tagger) as (process, address), socket.create_connection(address, 30) as client:
        client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        process.send_signal(number)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        client.sendall(body)
        assert client.recv(100).startswith(b"HTTP/1.1 200")
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_waiting_requests_share_a_call_and_one_fault_stays_its_own():
    class Echo:
        calls = []

        def predict(self, texts, **options):
            self.calls.append(texts)
            if "bad" in texts:
                raise MekError("bad")
            return texts

    async def four_at_once():
        batcher = Batcher(Echo(), most_waiting=3)
        asked = asyncio.gather(
            *map(batcher.predict, [["a", "b"], ["bad"], ["c"], ["d"]], [9] * 4),
            return_exceptions=True,
        )
        worker = asyncio.create_task(batcher.run())
        answers = await asked
        worker.cancel()
        return answers

    first, bad, third, late = asyncio.run(four_at_once())
    assert (first, type(bad), third, type(late)) == (["a", "b"], MekError, ["c"], BusyError)
    assert Echo.calls[0] == ["a", "b", "bad", "c"]


def test_a_small_request_does_not_wait_for_a_large_one():
    small_is_answered = threading.Event()

    class Slow:
        def predict(self, texts, **options):
            return [small_is_answered.wait(30)] if texts == ["large"] else texts

    async def large_then_small():
        batcher = Batcher(Slow(), most_waiting=3)
        worker = asyncio.create_task(batcher.run())
        large = asyncio.create_task(batcher.predict(["large"], 500_000))
        await asyncio.sleep(0)
        assert await batcher.predict(["small"], 9) == ["small"]
        small_is_answered.set()
        assert await large == [True]
        worker.cancel()

    asyncio.run(large_then_small())


@pytest.mark.parametrize("path", ["/", "/docs", "/redoc", "/docs/oauth2-redirect"])
def test_no_page_refers_to_another_site(address, path):
    with contextlib.closing(http.client.HTTPConnection(*address, timeout=30)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        assert b"//" not in reply.read()
    if reply.status != 404:
        assert reply.getheader("Content-Security-Policy").startswith("default-src 'none'")


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_for_a_missing_extra_names_its_packages_and_needs_no_checkout(extra):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    message = str(missing_extra(ImportError(name="x"), extra, "it"))
    command = shlex.split(message.split("`")[1])
    assert sys.executable in command
    requirements = project["project"]["optional-dependencies"][extra]
    assert command[-len(requirements) :] == requirements


def test_the_docs_page_lists_the_fields_and_sends_its_example(address, page, tagger):
    page.goto("http://{}:{}/docs".format(*address))
    assert page.get_by_role("cell", name="n_best").count() == 1
    page.get_by_role("button", name="Send").click()
    status, reply = page.locator("#reply:not(:empty)").text_content().split("\n", 1)
    assert (status, json.loads(reply)) == ("200", {"results": tagger.predict(["Ana left Rome."])})


def test_the_page_highlights_entities_and_keeps_text_as_text(address, page):
    text = "😀 Zoë loves Rome .\n</textarea><img src=x><script>document.title = 'run'</script>"
    page.goto("http://{}:{}/".format(*address))
    page.get_by_label("Type some text").fill(text)
    page.get_by_role("button", name="Predict").click()
    first = page.locator("#results div").first
    first.wait_for()
    marked = first.locator("mark").all_text_contents()
    assert marked[-1].startswith("RomeLOC ") and marked[-1].endswith("%")
    assert page.get_by_label("Type some text").input_value() == text
    assert (page.locator("img, script").count(), page.title()) == (0, "mek tagger")
