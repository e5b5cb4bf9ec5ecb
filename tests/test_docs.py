"""Runs the docs' examples, builds the site, and holds the API reference equal to the code."""

import json
import re
import shutil
from pathlib import Path

import pytest

import mek.vectors
from mek.cli.main import main
from mek.demo.data import SPLITS, read_split
from mek.tasks.settings import DEFAULT_TABLES
from tests.promises.interface import describe

ROOT = Path(__file__).parent.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def readers_folder(toy, tagger, tiny_elmo, tmp_path, monkeypatch):
    """Holds the files that the examples name, and stands a small table in for the named sets."""
    for path in (toy.train_tags, toy.dev_tags, *toy.embeddings):
        shutil.copy(path, tmp_path)
    shutil.copy(toy.train_classes, tmp_path / "tickets.csv")
    (tmp_path / "report.txt").write_bytes(b"Ana loves Rome.")
    shutil.copytree(tagger.folder, tmp_path / "my-tagger")
    shutil.copytree(tiny_elmo, tmp_path / "my-elmo")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    load, small = mek.vectors.load, mek.vectors.from_arrays(["cat", "ana"], [[1.0], [2.0]])
    named = {"glove-6b-100", "senna-50", *DEFAULT_TABLES}
    monkeypatch.setattr(
        mek.vectors,
        "load",
        lambda name, **more: small if str(name) in named else load(name, **more),
    )


@pytest.mark.parametrize("page", sorted(page for page in PAGES if EXAMPLE.search(PAGES[page])))
def test_examples_run(page, readers_folder):
    if 'Export("tagger.onnx")' in PAGES[page]:
        assert main(["export", "my-tagger", "--format=onnx", "--out=tagger.onnx"]) == 0
    exec(compile("\n".join(EXAMPLE.findall(PAGES[page])), page, "exec"), {})


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_tutorials_data_is_the_demos():
    for split in SPLITS:
        lines = (ROOT / "docs" / "sample" / f"{split}.jsonl").read_bytes().splitlines()
        assert list(map(json.loads, lines)) == read_split(split)


@pytest.fixture(scope="module")
def site(tmp_path_factory, run_python):
    pytest.importorskip("mkdocs", reason="needs the docs extra")
    folder = tmp_path_factory.mktemp("site")
    build = run_python("-m", "mkdocs", "build", "--strict", "--site-dir", folder)
    assert build.returncode == 0, build.stderr
    return folder


def test_the_reference_shows_the_public_names_and_no_others(site):
    page = (site / "api" / "index.html").read_text(encoding="utf-8")
    shown = set(re.findall(r'<h\d id="(mek\.[^"]+)"', page))
    names = (re.sub(r"^model\.", "mek.model.", name) for name in describe())
    public = {name.removesuffix("()") for name in names if name.startswith("mek.")}
    assert shown == public | {"mek.addons.layers", "mek.addons.text"}


def test_the_site_loads_nothing_from_another(site):
    elsewhere = r"""["']?(?:https?:)?//"""
    loads = re.compile(rf"(?:\bsrc=|<link [^>]*href=|url\(|@import ){elsewhere}")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > len(PAGES) / 2
    assert not [path for path in files if loads.search(path.read_text(encoding="utf-8"))]
