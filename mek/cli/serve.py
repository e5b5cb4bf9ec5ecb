"""Usage: mek serve DIR [--port=N] [flags]

Serves a model over HTTP: POST /predict, GET /health, and a page at / to try it on. On Ctrl-C or
SIGTERM, it answers the requests that it has taken and then stops.
"""

import signal
import socket
from typing import Any

from absl import flags as absl_flags

from mek.cli.console import ConsoleReporter
from mek.cli.flags import define_settings, define_threads_flag, given_settings
from mek.errors import MekError, missing_extra
from mek.loading import find_folder, open_model
from mek.runtime.mixing import EncodesTexts
from mek.serving.limits import Limits

_SECONDS_TO_FINISH = 30


def define_flags(flags: absl_flags.FlagValues) -> None:
    shared: dict[str, Any] = {"flag_values": flags}
    absl_flags.DEFINE_integer("port", 8000, "The port; 0 takes a free one.", 0, 65535, **shared)
    absl_flags.DEFINE_string(
        "host", "127.0.0.1", "The address. 0.0.0.0 lets in anyone who can reach it.", **shared
    )
    define_threads_flag(flags)
    define_settings(Limits, flags)


def run(arguments: list[str], flags: absl_flags.FlagValues) -> None:
    if len(arguments) != 1:
        raise MekError("`mek serve` takes one model folder: `mek serve DIR`.")
    try:
        import uvicorn

        from mek.serving.app import make_app
    except ModuleNotFoundError as error:
        raise missing_extra(error, "serve", "`mek serve`") from None
    model = open_model(find_folder(arguments[0]), _started)
    app = make_app(model, Limits(**given_settings(Limits, flags)))
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_config=None, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH
        )
    )
    # uvicorn raises the signal again once it has stopped, which would make a clean end a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with _listen(flags.host, flags.port) as listener:
        host, port = listener.getsockname()[:2]
        address = f"[{host}]" if ":" in host else host
        ConsoleReporter().note(f"Serving {arguments[0]} at http://{address}:{port}/")
        server.run([listener])


def _started(encoder: EncodesTexts, _layers: int) -> EncodesTexts:
    """Starts the network now, so that the first request does not wait for it."""
    encoder.encode([["a"]])
    return encoder


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise MekError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
        ) from None
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
