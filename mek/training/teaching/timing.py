"""Estimates how long teaching will take, from how long the plain model took."""

import bisect
import dataclasses
import statistics
from dataclasses import dataclass

from mek.tasks.base import Workload
from mek.training.choices import recipe_settings
from mek.training.prepare.request import Request

TRIAL_TOKENS = 60_000  # of raw text; enough to show whether teaching helps

_TEACHER_TO_PLAIN = 1.5  # in the time to train; its input is wider
_GAIN_OF_LARGER_BATCHES = 0.5  # an exponent; each step has a fixed cost
_TOKENS_A_STEP = 1000


@dataclass(frozen=True)
class Timing:
    """Seconds on this machine.

    Attributes:
        work: The labelled data that the plain model learnt.
        plain: For all of its training.
        epochs: For each of its epochs; none if it is linear.
        labelling: For the teacher to read a token.
        has_trial: Whether all is done twice: to compare the models, and then on all the labels.
    """

    work: Workload
    request: Request
    plain: float
    epochs: list[float]
    labelling: float
    trains_teacher: bool
    has_trial: bool

    def seconds(self, tokens: int) -> float:
        """Returns the time for all that follows the plain model, with this much raw text."""
        teacher = _TEACHER_TO_PLAIN * self.plain * self.trains_teacher
        passes = [tokens, *[min(tokens, TRIAL_TOKENS)] * self.has_trial]
        encoding = self.labelling * self.work.tokens * self.trains_teacher
        return encoding + sum(teacher + self.labelling * one + self._student(one) for one in passes)

    def most_tokens(self, seconds: float, available: int) -> int:
        """Returns as much raw text as fits in the time."""
        choices = [*range(0, available, _TOKENS_A_STEP), available]
        return choices[max(0, bisect.bisect_right(choices, seconds, key=self.seconds) - 1)]

    def _student(self, tokens: int) -> float:
        growth = 1 + tokens / max(self.work.tokens, 1)
        if not self.epochs:
            return self.plain * growth**0.5  # a linear fit takes fewer steps on more rows
        sizes = {name: round(getattr(self.work, name) * growth) for name in ("examples", "tokens")}
        settings = recipe_settings(self.request.recipe, dataclasses.replace(self.work, **sizes))
        epochs, an_epoch = self.request.overrides.get("epochs"), statistics.median(self.epochs)
        fixed = max(0, self.plain - an_epoch * len(self.epochs))
        if "batch_size" not in self.request.overrides:
            before = recipe_settings(self.request.recipe, self.work).batch_size
            an_epoch *= (before / settings.batch_size) ** _GAIN_OF_LARGER_BATCHES
        return fixed + an_epoch * growth * (epochs or settings.epochs)


def show_minutes(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes:,} minute{'s' * (minutes > 1)}"
