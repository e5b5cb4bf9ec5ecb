"""Token F1 and speed of the tokeniser on the raw sentences of UD English-EWT.

    python -m experiments.benchmarks.tokenizer_accuracy

A token is right if it starts and ends where a treebank word does. The style is learnt from the
training set. `MEK_DATA` names the folder that holds `ud-ewt`.
"""

import time

from experiments.benchmarks.common import record
from experiments.data_set import default_data_dir
from mek.text.corpus import Example, read_corpus
from mek.text.tokenizer import Tokenizer


def read_split(name: str) -> list[Example]:
    examples = read_corpus(default_data_dir() / "ud-ewt" / f"en_ewt-ud-{name}.conllu.gz").examples
    if any(example.offsets is None for example in examples):
        raise SystemExit(f"Some {name} sentences have no raw text that matches their words.")
    return examples


def token_scores(tokenizer: Tokenizer, examples: list[Example]) -> dict[str, float]:
    right = found = wanted = 0
    for example in examples:
        gold, spans = example.offsets or [], tokenizer.spans(example.text or "")
        right += len(set(gold) & set(spans))
        found += len(spans)
        wanted += len(gold)
    scores = {"precision": right / found, "recall": right / wanted}
    scores["f1"] = 2 * right / (found + wanted)
    return {name: round(score, 4) for name, score in scores.items()}


def tokens_a_second(tokenizer: Tokenizer, examples: list[Example]) -> int:
    """The best of five passes, in processor time."""
    texts = [example.text or "" for example in examples]
    rates = []
    for _ in range(5):
        start = time.process_time()
        count = sum(len(tokenizer.spans(text)) for text in texts)
        rates.append(count / (time.process_time() - start))
    return int(round(max(rates), -4))


def main() -> None:
    train, dev, test = map(read_split, ("train", "dev", "test"))
    styles = {"fitted": Tokenizer.fit(e.tokens or [] for e in train), "default": Tokenizer()}
    results = {
        name: {
            "dev": token_scores(tokenizer, dev),
            "test": token_scores(tokenizer, test),
            "tokens_a_second": tokens_a_second(tokenizer, train),
        }
        for name, tokenizer in styles.items()
    }
    record("tokenizer_accuracy", results)


if __name__ == "__main__":
    main()
