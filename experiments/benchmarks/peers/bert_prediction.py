"""Times `dslim/bert-base-NER` in PyTorch on tokenised sentences, in batches of like length.

    python bert_prediction.py JOB.json

The job and the output are as for spacy_prediction.py, with `tags` in place of `entities`. It is so
slow that it makes one pass, and takes only some sentences alone.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

MODEL = "dslim/bert-base-NER"
BATCH_SIZE = 32
EVERY_NTH_ALONE = 5


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForTokenClassification.from_pretrained(MODEL).eval()
    torch.set_grad_enabled(False)

    def tag(sentences: list[list[str]]) -> tuple[float, list[list[str]]]:
        started = time.perf_counter()
        sizes = list(map(len, tokenizer(sentences, is_split_into_words=True).input_ids))
        order, tags = sorted(range(len(sizes)), key=sizes.__getitem__), {}
        for first in range(0, len(order), BATCH_SIZE):
            batch = order[first : first + BATCH_SIZE]
            words = [sentences[at] for at in batch]
            inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
            for row, ids in enumerate(model(**inputs).logits.argmax(-1).tolist()):
                pieces = inputs.word_ids(row)
                firsts = (pieces.index(word) for word in range(len(words[row])))
                tags[batch[row]] = [model.config.id2label[ids[at]] for at in firsts]
        return time.perf_counter() - started, [tags[at] for at in range(len(order))]

    tag(job["alone"][:8])
    seconds, tags = tag(job["sentences"])
    result = {
        "seconds": [seconds],
        "seconds_alone": [tag([tokens])[0] for tokens in job["alone"][::EVERY_NTH_ALONE]],
        "tags": tags,
        "versions": {name: version(name) for name in ("transformers", "torch")},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
