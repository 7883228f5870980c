import base64
import csv
import json
import re
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner

from facerec_cli.main import main
from facerec_cli.report import plots, sheets

HOSTILE = ["<script>alert(1)</script>", "=1+1", "[red]$x$\x1b[2J", "\\input{x}&%"]

PAPER = """
import facerec
from facerec.evaluation.papers import Cell, Row, Table

def run(lab):
    rows = [Row("=<b>", "paper", {"1": Cell(1.5, 0.5, 20)}), Row("b", "honest", {"2": Cell(2)})]
    for plot in None, "lines", "surface":
        yield Table(str(plot), "t", ["1", "2"], rows, "L", plot=plot)

PAPER = facerec.Paper(
    "Mine",
    [facerec.Experiment("a", run), facerec.Experiment("b", lambda lab: [lab.data("orl")])],
    [facerec.Claim("It works", "always", lambda tables: (True, "it did"))],
)

@facerec.hookimpl
def facerec_experiments():
    return [facerec.Record("mine", "", "my_paper:PAPER")]
"""


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--no-resume"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_json_has_the_documented_shape():
    result = run("evaluate", "orl", "-m", "nn", "-m", "unit+pca", "--repeats", 2, "--json")
    output = json.loads(result.stdout)
    assert (result.exit_code, output["samples"], output["classes"]) == (0, 398, 40)
    assert [figures["method"] for figures in output["results"]] == ["nn", "unit+pca"]
    for figures in output["results"]:
        assert 0.85 < figures["accuracy"] < figures["rank_accuracy"]["5"] <= 1
        assert figures["interval"][0] < figures["accuracy"] < figures["interval"][1]
        assert min(figures[key] for key in ("std", "fit_seconds", "predict_seconds")) > 0


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["orl", "-m", "jsrl"], 2, "Did you mean jslr"),
        (["orl", "-m", "pca(n_components=0)"], 2, "at least 1"),
        (["orl", "-m", "nn", "-m", "pca(n_components=0)"], 1, "pca(n_components=0) failed"),
        (["orl", "--train-per-class", 10], 2, "9 at most"),
        (["orl", "--report", "no/such/folder/r.html"], 2, "no folder"),
        (["orl", "--jobs", 2, "--scheduler", "tcp://127.0.0.1:1"], 2, "not both"),
        (["no_such_data"], 1, "no file or folder"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code(arguments, code, message):
    result = run("evaluate", *arguments, "--repeats", 1)
    assert result.exit_code == code
    assert message in result.stderr
    assert ("Accuracy" in result.stdout) == ("nn" in arguments)


def test_an_export_never_overwrites_the_data(tmp_path):
    (table := tmp_path / "data.csv").write_text("1,2,a\n")
    for option in "--csv", "--report":
        assert "would overwrite" in run("evaluate", table, option, table).stderr
    assert table.read_text() == "1,2,a\n"


def test_the_report_is_complete_and_labels_stay_text(tmp_path, orl):
    labels = [HOSTILE[row % 4] for row in range(40)] + ["\x1b]0;one\x07"]
    np.savez(tmp_path / "d.npz", X=orl.X[:41, ::2, ::2], y=labels)
    files = {name: tmp_path / f"out.{name}" for name in ("report", "csv", "latex")}
    methods = "-m", "pca(n_components=[3, 9])", "-m", "unit + jslr(pca=None, alpha1=0.02, alpha2=1)"
    exports = [f"--{name}={path}" for name, path in files.items()]
    result = run("evaluate", tmp_path / "d.npz", *methods, "--repeats", 1, *exports)
    assert result.exit_code == 0
    assert "\x1b" not in result.output
    assert "pca(n_components=[3, 9])" in result.stdout

    page = Page(files["report"])
    assert "script" not in page.tags
    assert HOSTILE[0] in page.text
    assert all(source.startswith("data:image/") for source in page.sources)
    for part in (
        "CMC",
        "DET",
        "searched parameter",
        "taken for",
        "Projection 1",
        "Selected",
        "numpy",
    ):
        assert part in page.text
    with files["csv"].open(encoding="utf-8-sig", newline="") as file:
        records = list(csv.DictReader(file))
    assert [record["method"] for record in records] == list(methods[1::2])
    assert f"{100 * float(records[0]['accuracy']):.1f}" in result.stdout
    assert r"n\_components" in files["latex"].read_text("utf-8")


def test_exports_and_plots_keep_text_as_text():
    cells = list(csv.reader(sheets.to_csv([{"a": "=1+1", "b": " @x", "c": -1.5}]).splitlines()))
    assert cells[1] == ["'=1+1", "' @x", "-1.5"]
    latex = sheets.to_latex([sheets.Sheet("t", ["a"], [[label] for label in HOSTILE])])
    assert r"\textbackslash{}input\{x\}\&\% \\" in latex
    assert not re.search(r"(?<!\\)\$|\x1b|^\[", latex, re.MULTILINE)
    names = ["<b>", r"$\nonsense$", "_hidden", "顔"]
    uri = plots.lines([1, 2], dict.fromkeys(names, (1, 2)), "x", "y")
    drawn = ET.fromstring(base64.b64decode(uri.partition(",")[2])).itertext()
    assert set(names) <= set(drawn)


def test_a_plugins_paper_is_printed_and_exported(install_plugin, tmp_path):
    install_plugin("my_paper", PAPER)
    report, table = tmp_path / "r.html", tmp_path / "r.csv"
    result = run("reproduce", "mine", "--data", tmp_path, "--report", report, "--csv", table)
    assert result.exit_code == 0
    assert re.search(r"REPRODUCED +It works", result.stdout)
    assert "Skipped b: orl is not in" in result.stdout
    page = Page(report)
    assert (len(page.sources), "b" in page.tags) == (2, False)
    assert "1.50\n±0.50\n(20)" in page.text
    assert "'=<b>,paper,1,1.5,0.5,20" in table.read_text("utf-8")
    output = json.loads(run("reproduce", "mine", "--data", tmp_path, "--json").stdout)
    assert output["claims"][0]["verdict"] == "reproduced"
    assert run("reproduce", "mien", "--data", tmp_path).exit_code == 2
