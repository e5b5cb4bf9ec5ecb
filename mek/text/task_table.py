"""The table of tasks. It is in this package because `read_corpus` takes a task's name."""

import pkgutil
from typing import Any

# Each is a subclass of `mek.tasks.base.Task`, and is imported on first use.
TASKS = {
    "tagger": "mek.tasks.tagger:Tagger",
    "classifier": "mek.tasks.classifier:Classifier",
    "joint": "mek.tasks.joint:Joint",
    "spans": "mek.tasks.spans:Spans",
    "entailment": "mek.tasks.entailment:Entailment",
    "qa": "mek.tasks.qa:QuestionAnswering",
    "srl": "mek.tasks.srl:SemanticRoles",
    "coref": "mek.tasks.coref:Coreference",
}


def find_task(name: str) -> Any:
    """Returns the class of a task in `TASKS`."""
    return pkgutil.resolve_name(TASKS[name])
