"""Describes mek's public names, flags and routes. To pin additions, run this file as a module."""

import importlib
import inspect
import json
import re
from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from mek.cli import main
from mek.runtime.model import Model
from mek.serving.app import Texts, make_app
from mek.serving.limits import Limits

PINNED = Path(__file__).with_name("interface.json")
REFERENCE = Path(__file__).parents[2] / "docs" / "api.md"
DOCS = "".join(path.read_text(encoding="utf-8") for path in REFERENCE.parent.rglob("*.md"))
# The first is made by functions, and the others take whatever Keras's do.
NO_ARGUMENTS_PROMISED = {"mek.vectors.Table", "mek.optimizers.LazyAdam", "mek.optimizers.LazySGD"}


def describe():
    """Returns each name's parts: parameters in order, methods, or flags with their choices."""
    found = {}
    for module in re.findall(r"^## (\S+)", REFERENCE.read_text(encoding="utf-8"), re.MULTILINE):
        _add(found, module, importlib.import_module(module))
    for name in ("predict", "evaluate", "save", "write", "explain", "top_words"):
        _add(found, f"model.{name}", getattr(Model, name))
    folds = {"evaluate --folds": "loop.folds"}
    for command, module in ({name: name for name in main.COMMANDS} | main._MODULES | folds).items():
        flags = absl_flags.FlagValues()
        importlib.import_module(f"mek.cli.{module}").define_flags(flags)
        found[f"mek {command}"] = sorted(
            f"--{name}{choice}"
            for name in flags
            for choice in [
                "",
                *(f"={one}" for one in getattr(flags[name].parser, "enum_values", ())),
            ]
        )
    app = make_app(SimpleNamespace(), Limits())
    own = (route for route in app.routes if route.endpoint.__module__.startswith("mek."))
    found["routes"] = sorted(f"{verb} {route.path}" for route in own for verb in route.methods)
    found["routes"] += [f"GET {app.openapi_url}"]
    found["POST /predict"] = sorted(Texts.model_fields)
    return found


def breaks(pinned, current):
    """Yields what a program written against `pinned` could no longer do."""
    for name, parts in pinned.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        kept = {*current[name], *(part.partition("=")[0] for part in current[name])}
        yield from (f"{name} lost {part}" for part in parts if part not in kept)
        for part in current[name] if name.endswith("()") else ():
            if part not in parts and "=" not in part and "*" not in part:
                yield f"{name} now needs {part}"


def _add(found, name, value):
    if inspect.ismodule(value):
        for member in value.__all__:
            _add(found, f"{name}.{member}", getattr(value, member))
        return
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        found[name] = []
        return
    parameters = (
        [] if name in NO_ARGUMENTS_PROMISED else inspect.signature(value).parameters.values()
    )
    found[f"{name}()"] = [_parameter(place, one) for place, one in enumerate(parameters)]
    for owner in reversed(value.__mro__) if inspect.isclass(value) else ():
        for member in vars(owner) if owner.__module__.startswith("mek.") else ():
            if _is_documented(member) and callable(getattr(value, member, None)):
                _add(found, f"{name}.{member}", getattr(value, member))


def _is_documented(method):
    return not method.startswith("_") and re.search(rf"[`.]{method}\(", DOCS)


def _parameter(place, parameter):
    """Gives `0:name`, or with no place `name`, and after `=` any default."""
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "**" if parameter.kind == parameter.VAR_KEYWORD else "*"
    name = f"{place}:" * (parameter.kind != parameter.KEYWORD_ONLY) + parameter.name
    if parameter.default is parameter.empty:
        return name
    is_plain = isinstance(parameter.default, str | int | float | None)
    return f"{name}={parameter.default!r}" if is_plain else f"{name}=..."


if __name__ == "__main__":
    current = describe()
    if broken := list(breaks(json.loads(PINNED.read_bytes()), current)):
        raise SystemExit("\n".join(broken))
    lines = (f"{json.dumps(name)}: {json.dumps(parts)}" for name, parts in current.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii")
