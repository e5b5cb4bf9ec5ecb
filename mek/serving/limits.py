"""What a server refuses."""

import dataclasses
from dataclasses import dataclass

from mek.errors import MekError
from mek.settings import setting


@dataclass(frozen=True)
class Limits:
    """Each is a flag of `mek serve`."""

    max_bytes: int = setting(1_000_000, "Most bytes in a request. Default: 1000000.")
    max_texts: int = setting(1000, "Most texts in a request. Default: 1000.")
    max_waiting: int = setting(1000, "Most requests that may wait their turn. Default: 1000.")

    def __post_init__(self) -> None:
        for name, limit in dataclasses.asdict(self).items():
            if limit < 1:
                raise MekError(f"--{name} must be at least 1. Received: {limit!r}.")
