import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facerec_cli.main import main


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def answers(*arguments, code=0):
    lines = run("identify", *arguments, "--json", code=code).stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def photos(orl, tmp_path_factory):
    """Seven photos each of s1 to s5 in faces/, and all the rest of them and of s40 in new/."""
    root = tmp_path_factory.mktemp("photos")
    for person in ["s1", "s2", "s3", "s4", "s5", "s40"]:
        for number, image in enumerate(orl.X[orl.y == person]):
            folder = root / ("faces" if number < 7 and person != "s40" else "new") / person
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.rint(255 * image).astype(np.uint8)).save(folder / f"{number}.png")
    run("train", root / "faces", "-o", root / "team.facerec")
    return root


@pytest.fixture
def model(photos, tmp_path):
    (tmp_path / "team.facerec").write_bytes((photos / "team.facerec").read_bytes())
    return tmp_path / "team.facerec"


def test_names_friends_and_not_strangers(photos, model):
    lines = answers(model, photos / "new")
    assert set(lines[0]) == {"path", "label", "score", "candidates", "box"}
    right = [line["label"] == Path(line["path"]).parent.name for line in lines[:15]]
    assert sum(right) >= 10
    assert [line["label"] is not None for line in lines[:15]] == right
    assert [line["label"] for line in lines[15:]] == [None] * 10
    assert "unknown (nearest: " in run("identify", model, photos / "new/s40/0.png").stdout
    assert answers(model, photos / "new/s40/0.png", "--false-accept-rate", "100%")[0]["label"]


def test_enroll_info_and_forget(photos, model):
    name = "[red]Ada\x1b[2J"
    run("enroll", model, name, *sorted((photos / "new/s40").iterdir())[:8])
    assert answers(model, photos / "new/s40/8.png")[0]["candidates"][0]["label"] == name
    assert "[red]Ada\\x1b[2J" in run("info", model).stdout
    run("forget", model, name)
    assert json.loads(run("info", model, "--json").stdout)["labels"] == [
        "s1",
        "s2",
        "s3",
        "s4",
        "s5",
    ]


def test_two_enrolling_processes_lose_nothing(photos, model):
    command = [sys.executable, "-m", "facerec_cli", "enroll", model]
    running = [subprocess.Popen([*command, f"new{i}", photos / f"new/s40/{i}.png"]) for i in (0, 1)]
    assert [process.wait(120) for process in running] == [0, 0]
    assert {"new0", "new1"} <= set(json.loads(run("info", model, "--json").stdout)["labels"])


def test_train_overwrites_nothing_unasked(photos, model):
    before = model.read_bytes()
    assert "--force" in run("train", photos / "faces", "-o", model, "-m", "nn", code=1).stderr
    assert model.read_bytes() == before
    run("train", photos / "faces", "-o", model, "-m", "nn", "--force")
    assert "Method: nn" in run("info", model).stdout


def test_explain_draws_and_spares_other_files(photos, model, tmp_path):
    probe = photos / "new/s1/9.png"
    for _ in range(2):
        run("identify", model, probe, "--explain", tmp_path / "why.png")
    with Image.open(tmp_path / "why.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 30
    assert "would overwrite" in run("identify", model, probe, "--explain", probe, code=2).stderr


def test_a_missing_file_is_an_error_line_and_the_rest_go_on(photos, model):
    missing, found = answers(model, "absent.png", photos / "new/s1/9.png", code=1)
    assert set(missing) == {"path", "error"}
    assert found["candidates"][0]["label"] == "s1"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["trian"], 2, "Did you mean train"),
        (["methods", "jlsr"], 2, "Did you mean jslr"),
        (["train", "orl", "-o", "m", "-m", "lda(shrinkge=1)"], 2, "Did you mean shrinkage"),
        (["train", "orl", "-o", "m", "--false-accept-rate", "5"], 2, "not a share"),
        (["train", "absent", "-o", "m"], 1, "no file or folder"),
        (["info", __file__], 1, "not a facerec model"),
        (["forget", "absent", "Ada"], 1, "no model file"),
        (["new-plugin", "my-step"], 2, "cannot be a name"),
        (["new-plugin", "jslr"], 2, "taken"),
    ],
)
def test_mistakes_get_a_message_and_a_code(arguments, code, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments, code=code)
    assert message in result.stderr
    assert not result.stdout


def test_methods():
    listed = json.loads(run("methods", "--json").stdout)
    jslr = next(entry for entry in listed if entry["name"] == "jslr")
    assert (jslr["kind"], jslr["package"]) == ("extractor", "facerec-jslr")
    described = run("methods", "jslr").stdout
    assert 'alpha1="auto"' in described
    assert "Citation: D. Mo" in described


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_help_has_an_example(command):
    assert f"facerec {command}" in run(command, "--help").stdout.partition("Example")[2]


def test_demo_names_a_known_face_and_refuses_a_stranger():
    output = run("demo").stdout
    assert "unit + subset_src" in output
    assert re.search(r"A new photo of (s\d): \1 ", output)
    assert "A stranger, s40: unknown" in output


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # With this as its only place to look, Numba finds none: as in a read-only, homeless install.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    script = (
        "import logging; logging.basicConfig(level='INFO')\n"
        "from facerec import kernels; print(kernels.unit_rows([[3, 4]]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout.strip() == "[[0.6 0.8]]"
    assert "Compiling" in result.stderr
