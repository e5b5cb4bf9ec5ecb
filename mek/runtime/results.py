"""What `predict` returns: dicts in the JSON form of `mek predict`."""

from typing import Any


class Result(dict[str, Any]):
    """A dict that also gives `result["label"]` as `result.label`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this result has no {name!r}, only {', '.join(self)}") from None
