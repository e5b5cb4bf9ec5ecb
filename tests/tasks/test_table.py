import ast
from pathlib import Path

import pytest

import mek
from mek.runtime.model import Model
from mek.settings import declaring
from mek.tasks.settings import Settings
from mek.text.task_table import TASKS, find_task


def test_each_task_has_its_rows_name_and_the_tasks_list_every_per_task_setting():
    assert [find_task(name).name for name in TASKS] == list(TASKS)
    listed = {setting for name in TASKS for setting in find_task(name).settings}
    assert listed == set(declaring(Settings, "per_task"))


def test_no_file_outside_a_tasks_folder_tests_its_name_or_imports_it():
    package, found = Path(mek.__file__).parent, []
    for path in package.rglob("*.py"):
        if path.parent.name in TASKS or path.name == "task_table.py":
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = []
            if isinstance(node, ast.Compare | ast.MatchValue):
                names = [one.value for one in ast.walk(node) if isinstance(one, ast.Constant)]
            elif isinstance(node, ast.Dict):
                names = [getattr(key, "value", None) for key in node.keys]
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("mek.tasks"):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
            tasks = {*TASKS} - ({"spans"} if path.parent.name == "readers" else set())  # a field
            found += [f"{path}:{node.lineno}" for name in names if name in tasks]
    assert not found


def test_predicting_imports_no_other_task(classifier, run_python):
    script = "import mek, sys; mek.load(sys.argv[1]).predict(['Ana']); print(*sys.modules)"
    imported = run_python("-c", script, classifier.folder).stdout.split()
    assert [name for name in TASKS if f"mek.tasks.{name}" in imported] == ["classifier"]


def test_a_bug_in_a_task_is_not_reported_as_a_damaged_folder(classifier, monkeypatch):
    monkeypatch.setattr(Model, "__init__", lambda *_: {}["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        mek.load(classifier.folder)
