"""Every setting of a training run. Each is a flag of `mek train` and a keyword of `mek.train`."""

from collections.abc import Mapping
from dataclasses import dataclass

from mek.errors import MekError
from mek.settings import check_settings, setting
from mek.vectors.alignment import MISSING
from mek.vectors.casing import CASES

LINEAR = "linear"  # the one encoder that is no network
# The tables of a run that names none, each with the width that a recipe may narrow it to.
DEFAULT_TABLES = {"hf:sentence-transformers/all-MiniLM-L6-v2": 192, "hf:distilbert/distilgpt2": 320}

_LSTMS = ("bilstm", "lstm")
_RECURRENT = (*_LSTMS, "bcn", "bigru")


@dataclass(frozen=True)
class Settings:
    """A task's recipe overrides these defaults, and the user overrides the recipe."""

    case: tuple[str, ...] = setting(
        ("auto",),
        "How words are matched; once, or for each table.",
        CASES,
        per_table=True,
        fixed=True,
        linear=True,
    )
    finetune: tuple[bool, ...] = setting(
        (False,),
        "Whether to train the tables, as true or false; once, or for each table.",
        per_table=True,
    )
    missing: str = setting(
        "zeros", "The row of a word that a table lacks.", MISSING, fixed=True, linear=True
    )
    random_range: float = setting(
        0.1,
        "Random rows start between minus and plus this.",
        only_with=("missing", "random"),
        linear=True,
    )
    table_std: tuple[float, ...] = setting(
        (0.0,),
        "Scale to this standard deviation, or with 0 leave it; once, or for each table.",
        per_table=True,
        fixed=True,
    )
    table_dim: tuple[int, ...] = setting(
        (0,),
        "Narrow to this width by PCA, in 8 bits, or with 0 leave it; once, or for each table.",
        per_table=True,
        fixed=True,
        linear=True,
    )
    equal_rows: tuple[bool, ...] = setting(
        (False,),
        "Whether a table's rows get one length, as true or false; once, or for each table.",
        per_table=True,
        fixed=True,
        linear=True,
    )
    word_dropout: tuple[float, ...] = setting(
        (0.0,),
        "The chance of taking a word for unknown; once, or for each table.",
        below=1,
        per_table=True,
    )
    combine: str = setting(
        "concat",
        "How a word's rows become one vector.",
        ("concat", "sum", "gated", "svd"),
        fixed=True,
    )
    combined_dim: int = setting(
        200,
        "Width of that vector, unless the rows are concatenated.",
        least=1,
        only_with=("combine", "sum", "gated", "svd"),
        fixed=True,
    )
    word_shapes: bool = setting(
        False, "Also read a word's pattern of capitals, digits and marks.", fixed=True
    )
    trait_dim: int = setting(
        32, "Width of the vector for a token's shape, features and term.", least=1, fixed=True
    )
    term_dropout: float = setting(
        0.9, "With --lexicon, the highest chance of hiding a match in training.", below=1
    )

    mix: tuple[str, ...] = setting(
        ("auto",),
        "A contextual source's layers; once, or for each. auto is all, but last for CoVe.",
        ("auto", "all", "last"),
        contextual=True,
        fixed=True,
        linear=True,
    )
    encoder_bits: int = setting(
        32,
        "8 runs contextual sources in ONNX Runtime, and 32 in Keras, which can use a GPU.",
        contextual=True,
        fixed=True,
        linear=True,
    )
    encoder_blocks: int = setting(
        0,
        "How many of a transformer's blocks to run, from the bottom; 0 for all.",
        contextual=True,
        fixed=True,
        linear=True,
    )
    mix_penalty: float = setting(
        0.001, "λ, which pulls a mix of layers toward their plain mean.", contextual=True
    )
    mix_norm: bool = setting(
        False,
        "Normalise a token's vector in each layer, before the mix.",
        contextual=True,
        fixed=True,
    )
    placement: str = setting(
        "input",
        "Where the mix joins the model's own encoder.",
        ("input", "output", "both"),
        contextual=True,
        fixed=True,
    )

    character_filters: int = setting(
        0, "Filters of the character CNN; 0 for no characters.", fixed=True
    )
    character_dim: int = setting(30, "Width of a character's vector.", least=1, fixed=True)
    character_width: int = setting(3, "Characters that a filter sees.", least=1, fixed=True)
    character_dropout: float = setting(0.0, "Further dropout after the character CNN.", below=1)
    character_skip: bool = setting(
        False, "Put a residual ReLU layer after the character CNN.", fixed=True
    )
    max_word_length: int = setting(
        40, "Characters of a word that the CNN reads.", least=1, fixed=True
    )

    encoder: str = setting(
        "bilstm",
        "A classifier's encoder; linear trains in seconds. Entailment may have bcn, and qa bigru.",
        ("bilstm", "lstm", "conv", "bcn", "bigru", LINEAR),
        fixed=True,
        linear=True,
    )
    blend: bool = setting(
        False,
        "Also fit the linear classifier, and blend it in if the dev data favours that.",
        per_task=True,
    )
    units: int = setting(
        200,
        "Width of an LSTM, for each direction.",
        least=1,
        only_with=("encoder", *_RECURRENT),
        fixed=True,
    )
    layers: int = setting(
        1,
        "Number of LSTM layers.",
        least=1,
        only_with=("encoder", *_LSTMS),
        per_task=True,
        fixed=True,
    )
    lstm_range: float = setting(
        0.0,
        "LSTM weights start uniform within this; 0 for Keras's way.",
        only_with=("encoder", *_RECURRENT),
        per_task=True,
    )
    filter_widths: tuple[int, ...] = setting(
        (3, 4, 5),
        "Widths of the conv encoder's filters.",
        least=1,
        only_with=("encoder", "conv"),
        per_task=True,
        fixed=True,
    )
    filters: int = setting(
        100,
        "The conv encoder's filters of each width.",
        least=1,
        only_with=("encoder", "conv"),
        per_task=True,
        fixed=True,
    )
    dense_units: int = setting(
        0,
        "Width of a ReLU layer before a classifier's output, or 0; of coref's scorers.",
        only_with=("encoder", *_LSTMS, "conv"),
        per_task=True,
        fixed=True,
    )
    dropout: float = setting(
        0.5, "Dropout on the encoder's input, and between its layers.", below=1
    )
    locked_dropout: bool = setting(False, "Drop the same inputs at every token of a text.")
    output_dropout: float = setting(0.0, "Dropout on the encoder's output.", below=1)

    context: int = setting(
        0,
        "Learn entities from runs of sentences, of up to this many tokens; 0 for none.",
        per_task=True,
    )
    clean: bool = setting(
        False,
        "Classify lower-case English letters and digits only (Kim 2014).",
        per_task=True,
        fixed=True,
        linear=True,
    )
    max_tokens: int = setting(
        0, "Tokens of a text that is classified; 0 for all.", per_task=True, linear=True
    )

    marker_dim: int = setting(
        0,
        "Width of the vector that marks a predicate, or words that both texts have; 0 for none.",
        per_task=True,
        fixed=True,
    )
    window: int = setting(
        400, "Most tokens that qa, srl and coref read at once.", least=1, per_task=True
    )
    longest_span: int = setting(
        10, "Most tokens of an answer, or of a mention.", least=1, per_task=True, fixed=True
    )
    recurrent_dropout: float = setting(
        0.0, "Dropout on the states of srl's LSTMs.", below=1, per_task=True
    )
    find_predicates: bool = setting(False, "Let srl also learn to find predicates.", per_task=True)
    span_ratio: float = setting(
        0.4, "Spans that coref keeps for each token.", below=1, per_task=True
    )
    antecedents: int = setting(
        250, "How many of the kept spans before it a span may link to.", least=1, per_task=True
    )
    span_dim: int = setting(
        0, "Width that coref projects the kept spans to; 0 for none.", per_task=True, fixed=True
    )
    mention_weight: float = setting(
        0.0, "Weight of coref's further loss on what is a mention.", per_task=True
    )
    singletons: bool = setting(
        False, "Learn, give and score clusters of one, if the data has any.", per_task=True
    )

    lower_copies: float = setting(
        0.0, "Share of each epoch's examples that is in small letters.", below=1
    )
    upper_copies: float = setting(
        0.0, "Share of each epoch's examples that is in capitals.", below=1
    )
    rehearsal: float = setting(
        0.0,
        "With --start_from, made-up examples for each real one, labelled by that model.",
        per_task=True,
    )
    keep_unmarked: bool = setting(
        True,
        "With --start_from, keep that model's entities of the types that the data never marks.",
    )
    class_weights: tuple[str, ...] = setting(
        (),
        "Make some classes count for more: balanced, or as in spam=5,ham=1.",
        per_task=True,
        linear=True,
    )
    optimizer: str = setting("adam", "The optimiser.", ("adam", "sgd", "adadelta"))
    learning_rate: float = setting(0.001, "The learning rate; its peak, if it has a schedule.")
    schedule: str = setting("constant", "How the learning rate falls.", ("constant", "cosine"))
    warmup: float = setting(
        0.0,
        "Share of the steps over which a cosine schedule first rises.",
        below=1,
        only_with=("schedule", "cosine"),
    )
    momentum: float = setting(0.9, "SGD's momentum.", below=1, only_with=("optimizer", "sgd"))
    weight_decay: float = setting(0.0, "Decoupled weight decay, outside the word tables.")
    clip_norm: float = setting(0.0, "Limit on the gradient's norm; 0 for none.")
    averaging: float = setting(
        0.0,
        "Keep a running average of the weights over this share of the steps; 0 for none.",
        below=1,
    )
    batch_size: int = setting(32, "Most examples in a batch.", least=1)
    batch_tokens: int = setting(4096, "Most tokens in a batch, with padding.", least=1)
    rebatch: bool = setting(True, "Group the examples into new batches every epoch.")
    epochs: int = setting(10, "Passes over the training data.", least=1)
    patience: int = setting(0, "Stop once the best epoch is over this many back; 0 never stops.")

    holdout: float = setting(
        0.1,
        "Share of the training data that is never learnt, if there is no --dev; 0 for none.",
        below=1,
        linear=True,
    )
    train_share: float = setting(
        1.0, "Learn from only this share of the training examples.", linear=True
    )
    prune: int | None = setting(
        None,
        "Store only a table's first N words, and those of the training and dev data.",
        saving_only=True,
        linear=True,
    )
    precompute: int = setting(
        20_000,
        "Store the LSTM's input product for this many common words, to predict faster.",
        per_task=True,
        saving_only=True,
    )
    lstm_bits: int = setting(
        16,
        "8 predicts faster than 16, and usually moves a confidence by under 0.02.",
        per_task=True,
        saving_only=True,
    )
    calibrate: bool = setting(
        True,
        "Fit confidences to the dev data, and lower a class's for text unlike the training data.",
        saving_only=True,
        linear=True,
    )
    seed: int = setting(0, "Seeds all that is random. Default: 0.", linear=True)

    def __post_init__(self) -> None:
        if isinstance(self.class_weights, Mapping):
            pairs = [f"{label}={weight}" for label, weight in self.class_weights.items()]
            object.__setattr__(self, "class_weights", pairs)
        check_settings(self)
        if self.lstm_bits not in (8, 16):
            raise MekError(f"--lstm_bits must be 8 or 16. Received: {self.lstm_bits}.")
        if self.lower_copies + self.upper_copies >= 1:
            raise MekError("--lower_copies and --upper_copies must add up to less than 1.")
        if not 0 < self.train_share <= 1:
            raise MekError(
                f"--train_share must be above 0 and at most 1. Received: {self.train_share}."
            )
