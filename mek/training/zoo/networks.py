"""The Keras model and the loss of each task of the zoo."""

from typing import Any

import keras

from mek import models
from mek.losses import AntecedentLoss, MentionLoss
from mek.training.settings import Settings


def zoo_network(
    task: str, settings: Settings, front_end: models.FrontEnd, classes: int
) -> keras.Model:
    """Every layer with weights that this adds to the front end must have a fixed name."""

    def chosen(*names: str) -> dict[str, Any]:
        return {name: getattr(settings, name) for name in ("units", *names)}

    match task:
        case "entailment" if settings.encoder == "bcn":
            sizes = chosen("marker_dim", "output_dropout")
            return models.biattentive_classifier(front_end, classes, pairs=True, **sizes)
        case "entailment":
            return models.esim(front_end, classes, **chosen("marker_dim", "output_dropout"))
        case "qa":
            sizes = chosen("encoder", "marker_dim", "output_dropout")
            return models.attentive_reader(front_end, **sizes)
        case "srl":
            sizes = chosen("layers", "marker_dim", "recurrent_dropout", "output_dropout")
            return models.role_labeller(front_end, classes, **sizes)
        case "coref":
            spans = ("longest_span", "span_ratio", "antecedents", "span_dim")
            return models.span_ranker(front_end, **chosen("dense_units", "output_dropout", *spans))
    raise NotImplementedError(task)


def zoo_loss(task: str, settings: Settings) -> Any:
    if task == "coref":
        return {"mentions": MentionLoss(settings.mention_weight), "links": AntecedentLoss()}
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
