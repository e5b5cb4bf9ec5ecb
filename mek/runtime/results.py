"""What `predict` returns: dicts in the JSON form of `mek predict`."""

from typing import Any

from mek.runtime.display import to_html

_MOST_SHOWN = 50


class Result(dict[str, Any]):
    """A dict that also gives `result["label"]` as `result.label`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this result has no {name!r}, only {', '.join(self)}") from None

    def _repr_html_(self) -> str | None:
        is_of_a_text = not self.keys().isdisjoint(
            {"tokens", "scores", "answer", "frames", "clusters"}
        )
        return to_html(self) if is_of_a_text else None


class Results(list[Result]):
    """A list that a notebook shows with its entities or classes marked."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        more = f"<p>And {len(self) - _MOST_SHOWN:,} more.</p>" * (len(self) > _MOST_SHOWN)
        return "".join(map(to_html, self[:_MOST_SHOWN])) + more
