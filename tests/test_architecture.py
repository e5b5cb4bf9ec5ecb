"""Imports point one way, and TensorFlow is loaded only by what needs it."""

import ast
import graphlib
import tomllib
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "mek"
# A room may import those before it.
ROOMS = """
    errors settings reporting notebook io cores native text documents conversion lexicon
    confidence vectors contextual
    runtime analysis devices graphs crf losses metrics optimizers layers addons models encoders
    tasks loading training loop sklearn integrations pretraining export serving
    __init__ demo cli __main__
""".split()  # noqa: SIM905


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        room = ROOMS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imports(path):
            package, *inside = name.split(".")
            assert not name.startswith(("keras.src", "tensorflow.python", "experiments")), path
            if package == "mek" and inside and inside[0] in ROOMS:
                assert ROOMS.index(inside[0]) <= room, f"{path} imports {name}"
            if package in ("keras", "tensorflow"):
                assert room >= ROOMS.index("crf"), f"{path} imports {name}"


def test_there_is_no_import_circle():
    """Imports inside functions count too. `mek` itself only forwards names, on first use."""
    paths = {
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): p
        for p in PACKAGE.rglob("*.py")
    }
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports(path)}
        for module, path in paths.items()
    }
    graphlib.TopologicalSorter(needs | {"mek": set()}).prepare()  # raises a `CycleError`


def test_no_package_but_layers_has_over_20_modules():
    sizes = Counter(path.parent.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
    assert [package for package, size in sizes.items() if size > 20] == ["layers"]


def test_a_prediction_only_install_has_the_usual_bounds():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (PACKAGE.parent / "requirements-predict.txt").read_text("utf-8").splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(project["dependencies"])


@pytest.mark.parametrize("command", ["help", "check", "info", "predict", "evaluate", "bad train"])
def test_commands_that_need_no_tensorflow_never_import_it(command, toy, tagger, run_python):
    arguments = {
        "help": ["train", "--help"],
        "check": ["check", toy.train_tags],
        "info": ["vectors", "info", toy.embeddings[0]],
        "predict": ["predict", tagger.folder],
        "evaluate": ["evaluate", tagger.folder, "--data", toy.dev_tags],
        "bad train": [
            "train",
            "tagger",
            "--train",
            toy.train_tags,
            "--out=x",
            "--embeddings=y.txt",
        ],
    }[command]
    script = (
        "import sys; from mek.cli.main import main; status = main(); "
        "print(status, sorted({'keras', 'tensorflow'} & set(sys.modules)))"
    )
    ran = run_python("-c", script, *arguments, stdin="Ana loves Rome\n")
    assert ran.stdout.splitlines()[-1] == f"{int(command == 'bad train')} []", ran.stderr
