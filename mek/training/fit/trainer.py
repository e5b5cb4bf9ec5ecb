"""Trains a task's network, and scores it on the dev data."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mek.reporting import Reporter
from mek.runtime.batching import unstack
from mek.runtime.ops.base import LOGITS
from mek.tasks.builder import find_builder
from mek.training.fit.building import build_model, compile_model, word_tables
from mek.training.fit.epochs import Progress, State, describe_score
from mek.training.fit.learner import Batched, Learner, seed_new_layers
from mek.training.fit.replicas import Replicas
from mek.training.prepare.batches import EncodedTexts
from mek.training.prepare.job import Job


class _WithOffsets:
    """Pairs each target with what a frozen linear part adds to that text's logits."""

    def __init__(self, examples: EncodedTexts, job: Job) -> None:
        assert job.linear
        self.inputs, self._targets = examples.inputs, examples.targets
        texts = examples.words(np.arange(len(examples.lengths)))
        self.offsets = job.linear.share * job.linear.logits(texts, job.features)

    def targets(self, indices: np.ndarray) -> Any:
        return self._targets(indices), self.offsets[indices]


class Trainer(Learner):
    """If the job has a linear part already, the network learns to make their blend right.

    Attributes:
        dev_logits: With `--blend`, the network's, from when the dev data was last scored.
        scales: The factor that calibrates each output layer, by its name.
    """

    def __init__(self, job: Job, replicas: Replicas) -> None:
        self.job, settings = job, job.settings
        self._builder = find_builder(job.task, settings)
        self.epochs = settings.epochs
        self.reason_to_stop = f"no gain in {settings.patience + 1} epochs"
        seed_new_layers(settings.seed)
        batches = job.training.epoch(0, settings)
        lent_epochs, later = job.training.sampler.lent_epochs, batches
        if lent_epochs:
            later = job.training.epoch(settings.epochs, settings)
        self._steps = len(batches) * lent_epochs + len(later) * (settings.epochs - lent_epochs)
        self._has_learnt_dev = self._is_last_lent_epoch = False
        self.scales: dict[str, float] = {}
        self.picks_an_epoch = job.dev is not None and not lent_epochs
        with replicas.strategy.scope():
            model = self._compiled(build_model(job))
        examples: Batched = job.training
        if job.linear:
            examples = _WithOffsets(job.training, job)
            self._dev_offsets = job.dev and _WithOffsets(job.dev, job).offsets
        self.dev_logits = np.zeros(0)
        super().__init__(model, examples, batches[0], replicas, settings.averaging * self._steps)
        self._predict = replicas.gathering(self._predict_batch, job.training.inputs(batches[0]))

    def is_over(self, progress: Progress) -> bool:
        return progress.is_over(self.epochs, self.job.settings.patience)

    def begin_epoch(self, progress: Progress) -> Sequence[np.ndarray]:
        epoch, examples = len(progress.history) + 1, self.job.training
        self._has_learnt_dev = 0 < examples.sampler.lent_epochs < epoch
        self._is_last_lent_epoch = examples.sampler.lent_epochs == epoch
        return examples.epoch(epoch, self.job.settings)

    def report_start(self, reporter: Reporter) -> None:
        if self.job.base and self.job.dev:
            before = describe_score(self.score_dev(), self.job.task.metric)
            reporter.note(f"Starting from {self.job.base.folder}, with dev {before}.")

    def score_dev(self) -> dict[str, Any]:
        if self.job.dev is None or self._has_learnt_dev:
            return {}
        predicted = self._predict_dev(calibrates=self._is_last_lent_epoch)
        return self.job.task.score_outputs(self.job.dev_gold, predicted)

    def calibrate(self) -> None:
        """Fits `scales` to the best epoch. Dev data that is learnt has set them already."""
        if self.job.dev and not self.job.splits.lent and not self.job.task.runs_in_keras:
            self._predict_dev(calibrates=True)

    def _predict_dev(self, calibrates: bool) -> list[Any]:
        examples = self.job.dev
        assert examples
        predicted: list[Any] = [None] * len(examples.lengths)
        raw: list[Any] = [{} for _ in predicted]
        for indices in examples.scoring_batches():
            best, scores = self._predict(examples.inputs(indices))
            for index, row in examples.by_text(indices, unstack(best)):
                predicted[index] = row
            for layer in scores if calibrates else ():
                for index, row in examples.by_text(indices, scores[layer]):
                    raw[index][layer] = row
        if self.job.linear:
            predicted = list((1 - self.job.linear.share) * np.array(predicted) + self._dev_offsets)
            raw = [{LOGITS: row} for row in predicted]
        elif self.job.tries_blend:
            self.dev_logits = np.array(predicted)
        if calibrates:
            self.scales = self._builder.fit_scales(self.model, self.job.dev_gold, raw)
        return predicted

    def state(self) -> State:
        scales = np.array(list(self.scales)), np.array(list(self.scales.values()))
        return super().state() | {"dev_logits": [self.dev_logits], "scales": list(scales)}

    def take_state(self, state: State) -> None:
        super().take_state(state)
        (self.dev_logits,) = state.get("dev_logits", [self.dev_logits])  # version 1 has none
        layers, factors = state.get("scales", [np.zeros(0)] * 2)
        self.scales = dict(zip(layers.tolist(), factors.tolist(), strict=True))

    def finish(self) -> tuple[Job, keras.Model]:
        """Returns the job and the model to save: on one device, and with a fresh optimiser."""
        job, model = self.job.without_copies(), self.model
        if self._replicas.count > 1 or job is not self.job:
            model = build_model(job, model.get_weights())
        for table, embedding in zip(word_tables(model), job.features.embeddings, strict=True):
            if table.trainable:
                embedding.rows[:] = table.rows.numpy()
        return job, self._compiled(model)

    def _compiled(self, model: keras.Model) -> keras.Model:
        compile_model(model, self.job, self._steps)
        model.optimizer.build(model.trainable_weights)
        return model

    def _example_losses(self, inputs: Any, targets: Any) -> tf.Tensor:
        outputs = self.model(inputs, training=True)
        if self.job.linear:
            targets, offsets = targets
            outputs = (1 - self.job.linear.share) * outputs + offsets
        return self._builder.example_losses(self.model.loss, targets, outputs)

    def _predict_batch(self, inputs: dict[str, tf.Tensor]) -> Any:
        outputs = self.model(inputs, training=False)
        return self._builder.decode(outputs), self._builder.raw_scores(outputs)
