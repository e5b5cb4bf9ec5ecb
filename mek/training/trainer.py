"""The learner of a job's model."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mek.reporting import Reporter
from mek.runtime.batching import unstack
from mek.training.building import build_model, compile_model
from mek.training.epochs import Progress, describe_score
from mek.training.learner import Learner
from mek.training.objectives import example_losses, to_score
from mek.training.preparation import Job
from mek.training.replicas import Replicas


class Trainer(Learner):
    def __init__(self, job: Job, replicas: Replicas) -> None:
        self.job, settings = job, job.settings
        self.epochs = settings.epochs
        self.reason_to_stop = f"no gain in {settings.patience + 1} epochs"
        keras.utils.set_random_seed(settings.seed)
        batches = job.training.epoch(0, settings)
        self._steps = len(batches) * settings.epochs
        with replicas.strategy.scope():
            model = self._compiled(build_model(job))
        super().__init__(
            model, job.training, batches[0], replicas, settings.averaging * self._steps
        )
        self._predict = replicas.gathering(self._predict_batch, job.training.inputs(batches[0]))

    def is_over(self, progress: Progress) -> bool:
        return progress.is_over(self.epochs, self.job.settings.patience)

    def begin_epoch(self, progress: Progress) -> Sequence[np.ndarray]:
        return self.job.training.epoch(len(progress.history) + 1, self.job.settings)

    def report_start(self, reporter: Reporter) -> None:
        if self.job.earlier:
            before = describe_score(self.score_dev(), self.job.task.metric)
            reporter.note(f"Starting from {self.job.earlier.folder}, with dev {before}.")

    def score_dev(self) -> dict[str, Any]:
        examples = self.job.dev
        predicted: list[Any] = [None] * len(examples.lengths)
        for indices in examples.scoring_batches():
            best = unstack(self._predict(examples.inputs(indices)))
            for index, row in examples.by_text(indices, best):
                predicted[index] = row
        return self.job.task.score(self.job.dev_gold, predicted)

    def finished_model(self) -> keras.Model:
        """Returns the model on one device, with a new optimiser: the old schedule is spent."""
        if self._replicas.count == 1:
            return self._compiled(self.model)
        return self._compiled(build_model(self.job, self.model.get_weights()))

    def _compiled(self, model: keras.Model) -> keras.Model:
        compile_model(model, self.job, self._steps)
        model.optimizer.build(model.trainable_weights)
        return model

    def _example_losses(self, inputs: Any, targets: Any) -> tf.Tensor:
        outputs = self.model(inputs, training=True)
        return example_losses(self.job.task, self.model.loss, targets, outputs)

    def _predict_batch(self, inputs: dict[str, tf.Tensor]) -> Any:
        return to_score(self.job.task, self.model(inputs, training=False))
