"""Records what Hugging Face's own code makes of the tiny transformers. It needs `transformers`.

python -m tests.encoders.record
"""

import json
import tempfile
from pathlib import Path

from tests.contextual_models import write_transformer

REFERENCE = Path(__file__).with_name("reference.json")
TEXT = ["Ana", "sat", "Rome"]
IDS = [2, 4, 28, 43, 62, 8, 3]  # [CLS] Ana s ##a ##t Rome [SEP]

if __name__ == "__main__":
    import torch
    import transformers

    recorded = {"transformers": transformers.__version__}
    for kind in ("bert", "distilbert", "roberta"):
        with tempfile.TemporaryDirectory() as folder:
            model = transformers.AutoModel.from_pretrained(write_transformer(Path(folder), kind))
        layers = model(torch.tensor([IDS]), output_hidden_states=True).hidden_states
        recorded[kind] = torch.stack(layers, 2)[0, 1:-1].detach().double().numpy().round(4).tolist()
    REFERENCE.write_text(json.dumps(recorded) + "\n", encoding="utf-8")
