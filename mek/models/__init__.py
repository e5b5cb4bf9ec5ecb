"""Functions that wire mek's layers into functional-API Keras models."""

from mek.models.biattentive import biattentive_classifier
from mek.models.classifiers import conv_classifier, lstm_classifier
from mek.models.front_end import Contextual, FrontEnd
from mek.models.joint import joint_tagger
from mek.models.tagger import bilstm_crf_tagger

__all__ = [
    "Contextual",
    "FrontEnd",
    "biattentive_classifier",
    "bilstm_crf_tagger",
    "conv_classifier",
    "joint_tagger",
    "lstm_classifier",
]
