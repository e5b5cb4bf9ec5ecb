"""The routes."""

import asyncio
import contextlib
import dataclasses
import json
import urllib.parse
from collections.abc import AsyncIterator
from typing import Any

import pydantic
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect

import mek
from mek.errors import MekError
from mek.runtime.model import Model
from mek.runtime.results import Result
from mek.serving.batcher import Batcher, BusyError
from mek.serving.limits import Limits
from mek.serving.page import DOCS_POLICY, POLICY, render_docs, render_page

_MOST_TAGGINGS = 20


class Texts(pydantic.BaseModel, strict=True, extra="forbid"):
    """All as for `model.predict`: a text is a string, a list of tokens, or a task's own object."""

    texts: list[str | list[str] | list[list[str]] | dict[str, Any]] = pydantic.Field(
        examples=[["Ana left Rome."]],
        description="The texts. The reply's results list has an object for each, in order.",
    )
    tokenized: bool = pydantic.Field(False, description="If true, split on spaces only.")
    n_best: int | None = pydantic.Field(
        None,
        ge=1,
        le=_MOST_TAGGINGS,
        description=f"For a tagger, also give this many taggings, up to {_MOST_TAGGINGS}.",
    )
    context: bool = pydantic.Field(
        False, description="If true, the texts are one document's sentences, in order."
    )
    threshold: float | None = pydantic.Field(
        None, ge=0, le=1, description="Give no label that has a lower confidence."
    )
    top: int | None = pydantic.Field(
        None, ge=1, description="For a classifier, keep only this many scores."
    )


class Results(pydantic.BaseModel):
    """One object for each text, in order, as `mek predict` prints them."""

    results: list[dict[str, Any]]


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def make_app(model: Model, limits: Limits) -> FastAPI:
    batcher = Batcher(model, limits.max_waiting)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.run())
        yield
        worker.cancel()

    async def answer(texts: list[Any], size: int, **options: Any) -> list[Result]:
        if len(texts) > limits.max_texts:
            raise _Refusal(413, f"a request may hold {limits.max_texts:,} texts. Send fewer.")
        if (cost := size * (options.get("n_best") or 1)) > limits.max_bytes:
            most = limits.max_bytes // options["n_best"]
            raise _Refusal(413, f"with that n_best, a request may hold {most:,} bytes.")
        try:
            return await batcher.predict(texts, cost, **options)
        except MekError as error:
            raise _Refusal(422, str(error)) from None
        except BusyError:
            raise _Refusal(503, "too many requests are waiting. Try again soon.") from None

    # FastAPI's own pages load their scripts from another site.
    app = FastAPI(
        title="mek", version=mek.__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )
    body = {
        "required": True,
        "content": {"application/json": {"schema": Texts.model_json_schema()}},
    }
    statuses: dict[int | str, dict[str, Any]] = {
        200: {"model": Results, "description": "The results"},
        413: {"description": f"Over {limits.max_bytes:,} bytes or {limits.max_texts:,} texts"},
        422: {"description": "Not a request that this model takes"},
        503: {"description": "Too many requests are waiting"},
    }

    @app.post("/predict", responses=statuses, openapi_extra={"requestBody": body})
    async def predict(request: Request) -> Response:
        """Runs the model on some texts."""
        try:
            sent = await _read_body(request, limits.max_bytes)
            return _json({"results": await answer(size=len(sent), **vars(_parse(sent)))})
        except _Refusal as refusal:
            return _json({"detail": str(refusal)}, refusal.status)

    @app.get("/health")
    async def health() -> Response:
        """Answers once the model is loaded, with its task, its labels and the server's limits."""
        facts = {"task": model.task, "labels": model.labels, "limits": dataclasses.asdict(limits)}
        return _json({"status": "ok", **facts})

    @app.api_route("/", methods=["GET", "POST"], include_in_schema=False)
    async def page(request: Request) -> Response:
        text, results, error, status = "", [], "", 200
        parts = list(model._task.input_names)
        try:
            form = (await _read_body(request, limits.max_bytes)).decode(errors="replace")
            text = "".join(urllib.parse.parse_qs(form).get("text", ()))
            results = await answer(_typed(text, len(parts)), len(form))
        except _Refusal as refusal:
            error, status = str(refusal), refusal.status
        content = render_page(model.task, parts, text, results, error)
        return HTMLResponse(content, status, {"Content-Security-Policy": POLICY})

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        content = render_docs(app.openapi(), {"texts": [model._task.example_input()]})
        return HTMLResponse(content, headers={"Content-Security-Policy": DOCS_POLICY})

    return app


def _typed(text: str, parts: int) -> list[Any]:
    """Takes each line for a text, or each two for a pair."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) % parts:
        raise _Refusal(422, "the last line has no partner. Type two lines for each input.")
    return lines if parts == 1 else list(zip(lines[::2], lines[1::2], strict=True))


async def _read_body(request: Request, most: int) -> bytes:
    """Refuses a large body from its header, or failing that, as soon as too much has come."""
    too_large = _Refusal(413, f"a request may hold {most:,} bytes. Send less at once.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise too_large
    except ClientDisconnect:
        raise _Refusal(400, "the request was cut short.") from None
    return bytes(body)


def _parse(body: bytes) -> Texts:
    form = 'Send JSON such as {"texts": ["Ana left Rome."]}.'
    try:
        return Texts.model_validate(json.loads(body))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:2])) or "the body"
        raise _Refusal(422, f"{place}: {first['msg']}. {form}") from None
    except (ValueError, RecursionError):
        raise _Refusal(422, f"the body is not JSON in UTF-8. {form}") from None


def _json(value: Any, status: int = 200) -> Response:
    # Escaped to ASCII, so that even a lone surrogate comes back as it was sent.
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")
