import os
import sys
from xml.etree import ElementTree

import pytest

from mek.cli.main import main
from mek.runtime.results import Result, Results

NASTY = '<img src=x onerror="alert(1)"> & [red]'


def test_html_marks_entities_and_keeps_text_and_labels_as_text():
    entity = Result(text=NASTY, label=NASTY, start=2, end=2 + len(NASTY), confidence=0.876)
    result = Result(text=f"😀 {NASTY} {NASTY}", tokens=[], entities=[entity])
    box = ElementTree.fromstring(Results([result])._repr_html_())
    assert [part.tag for part in box.iter()] == ["div", "mark", "small"]
    assert list(box.itertext()) == ["😀 ", NASTY, f"{NASTY} 88%", f" {NASTY}"]


def test_a_classifiers_result_shows_its_label(classifier):
    box = ElementTree.fromstring(classifier.predict(["Ana hates Rome"])[0]._repr_html_())
    assert "".join(box.itertext()).startswith("Ana hates Rome  sad £ ")


def test_plain_output_has_brackets_and_no_control_codes(tagger, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("Ana loves Rome \x1b[2J [red]\n", encoding="ascii")
    assert main(["predict", str(tagger.folder), f"--input={tmp_path}/in.txt", "--nojson"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("[Ana PER ") and "\\x1b" in shown and "\x1b" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour(tagger, run_python):
    script = "import pty, sys; pty.spawn([sys.executable, '-m', 'mek', *sys.argv[1:]])"
    (text := tagger.folder.parent / f"{os.getpid()}.txt").write_text("Ana loves Rome\n", "ascii")
    ran = run_python(
        "-c",
        script,
        "predict",
        tagger.folder,
        f"--input={text}",
        TERM="xterm-256color",
        NO_COLOR="",
    )
    assert "m[Ana PER " in ran.stdout and "\x1b[" in ran.stdout
