"""A trained tagger."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mek.runtime import folder as files
from mek.runtime.chain import Chain, Posterior
from mek.runtime.evaluation import gold_tags, score_known_tags, tag_mistakes
from mek.runtime.model import Model
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.runtime.tag_set import TagSet
from mek.text.corpus import Corpus
from mek.text.cut_tokens import spread_tags, whole_tokens
from mek.text.schemes import Span


class Tagger(Model):
    """Tags each token, and finds the entities that the tags mark.

    A tag's confidence is its marginal probability under the CRF. An entity's is the probability of
    exactly that span with that label.
    """

    task = "tagger"

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        super().__init__(folder, manifest)
        self._tags = TagSet(self.labels, manifest["scheme"])
        self._chain = Chain.open(folder / files.CHAIN)

    def _predict(self, texts: list[SplitText], n_best: int | None) -> list[Result]:
        filled = [text for text in texts if text.tokens]

        def finish(indices: np.ndarray, outputs: list[np.ndarray], lengths: np.ndarray) -> Any:
            return self._read_outputs([filled[at] for at in indices], outputs, lengths, n_best)

        found: dict[int, Result] = {}
        tokens = [text.with_features or text.tokens for text in filled]
        for indices, batch in self._network.run(tokens, finish):
            found.update(zip(indices.tolist(), batch, strict=True))
        in_order = (found[index] for index in range(len(filled)))
        return [next(in_order) if t.tokens else self._empty_result(t, n_best) for t in texts]

    def _empty_result(self, text: SplitText, n_best: int | None) -> Result:
        result = Result(text=text.text, tokens=[], entities=[])
        if n_best:
            result["n_best"] = [Result(tags=[], entities=[], probability=1.0)]
        return result

    def _read_outputs(
        self,
        texts: list[SplitText],
        outputs: list[np.ndarray],
        lengths: np.ndarray,
        n_best: int | None,
    ) -> list[Result]:
        emissions = outputs[0]
        paths = self._chain.best_paths(emissions, lengths)
        posterior = Posterior(self._chain, emissions, lengths)
        confidences = self._tags.confidences(posterior, paths).clip(0, 1).T.tolist()
        alone, running = (logs.T.tolist() for logs in posterior.along(paths, np.arange(len(texts))))

        results = []
        for row, (text, path) in enumerate(zip(texts, paths.T.tolist(), strict=True)):
            tags, spans = self._tags.decode(path[: len(text.tokens)])
            tokens = [
                Result(text=token, start=start, end=end, tag=tag, confidence=confidence)
                for token, (start, end), tag, confidence in zip(
                    text.tokens, text.offsets, tags, confidences[row], strict=False
                )
            ]
            entities = _entities(text, spans, alone[row], running[row])
            results.append(Result(text=text.text, tokens=tokens, entities=entities))
            if n_best:
                ranked = self._chain.n_best(emissions[: len(tokens), row], n_best)
                results[-1]["n_best"] = self._describe_paths(text, ranked, posterior, row)
        return results

    def _describe_paths(
        self, text: SplitText, paths: list[list[int]], posterior: Posterior, row: int
    ) -> list[Result]:
        logs = posterior.along(np.array(paths).T, np.full(len(paths), row))
        described = []
        for path, alone, running in zip(paths, *(log.T.tolist() for log in logs), strict=True):
            tags, spans = self._tags.decode(path)
            described.append(
                Result(
                    tags=tags,
                    entities=_entities(text, spans, alone, running),
                    probability=_probability(0, len(path), alone, running),
                )
            )
        return described

    def _evaluate(self, corpus: Corpus) -> tuple[dict[str, Any], Iterable[dict[str, Any]]]:
        scheme = self._tags.scheme
        gold = gold_tags(corpus, self._tags)
        _, predicted = self._tag_corpus(corpus)
        mistakes = tag_mistakes(corpus.examples, gold, predicted, scheme)
        return score_known_tags(gold, predicted, scheme), mistakes

    def _tag_corpus(self, corpus: Corpus) -> tuple[list[Result], list[list[str]]]:
        """Returns the results, and the tags that they give to the corpus's own tokens."""
        results = self.predict(one.with_features(whole_tokens(one)) for one in corpus.examples)
        return results, [
            spread_tags(example, [token["tag"] for token in result["tokens"]], self._tags.scheme)
            for example, result in zip(corpus.examples, results, strict=True)
        ]


def _entities(
    text: SplitText, spans: Sequence[Span], alone: list[float], running: list[float]
) -> list[Result]:
    entities = []
    for first, stop, label in spans:
        start, end = text.offsets[first][0], text.offsets[stop - 1][1]
        confidence = _probability(first, stop, alone, running)
        entities.append(
            Result(
                text=text.text[start:end], label=label, start=start, end=end, confidence=confidence
            )
        )
    return entities


def _probability(first: int, stop: int, alone: list[float], running: list[float]) -> float:
    return math.exp(min(0.0, alone[first] + running[stop - 1] - running[first]))
