"""Snips: slots in requests to a voice assistant."""

from experiments.data_set import DataSet
from experiments.launcher import launch

DATA_SET = DataSet(
    task="tagger",
    metric="f1",
    folder="snips",
    splits={"train": "train", "dev": "valid", "test": "test"},
    embeddings=["glove-6b-100", "googlenews-300"],
    terms="By Coucke et al. (2018), as split by Goo et al. (2018), said to be under CC0",
    source="https://raw.githubusercontent.com/MiuLab/SlotGated-SLU/"
    "61f0307c729b1fad479ef1de94aa5ac5dee601b0/data/snips",
    sha256={
        "test/label": "37a26da3ad079bb41c42c85a3a8f827eb47efec4c5917ce5d08f4b2736e4f830",
        "test/seq.in": "c1e341173fcea2951a8ca371956a6f81c76de87b9583c62eb87edd6158fa3a7c",
        "test/seq.out": "58c07c9097d5e1f78889765c2a535a160f6455b90b3142055c8051847afcca47",
        "train/label": "bfd7df6cf9dd76c5da5d8b61bc85f90386197bdd3d7510c1d324c051537b962f",
        "train/seq.in": "04ad1e3f2121d83c6478f9a4b17d2dbdc21d06d6127f73cb7af835ed733f9855",
        "train/seq.out": "fd5f2121d8055827e5d6b3d3bac30f3d7e94e82a5d437751960cbdd9e1b4f6d3",
        "valid/label": "9c1dd041216f647bcfca838aaf1a48eb5781e4404256d31ff07cd38a5436c52f",
        "valid/seq.in": "64e0f6d8ad8aab3a3828164d7d53731a0993d3ca1aed437ceaca6d3d568d410e",
        "valid/seq.out": "712e6d34feb8d52d208b820a5f8bae6e6ff990f08374507dfde22de389088319",
    },
    paper_settings={"lstm_range": 0.0, "character_dropout": 0.0},
)

if __name__ == "__main__":
    launch(DATA_SET)
