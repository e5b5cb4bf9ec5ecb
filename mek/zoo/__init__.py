"""Entailment, question answering, semantic roles and coreference.

Each task is a `Codec`, which knows nothing of Keras. Training and prediction both go through it.
"""

from mek.zoo.answers import Answers
from mek.zoo.codec import Codec
from mek.zoo.coreference import Coreference
from mek.zoo.entailment import Entailment
from mek.zoo.roles import Roles

CODECS: dict[str, type[Codec]] = {
    kind.task: kind for kind in (Entailment, Answers, Roles, Coreference)
}
