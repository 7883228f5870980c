"""A damaged, unwritable or outdated cache of kernels costs time, and nothing else."""

import importlib
import sys
from pathlib import Path

import numba
import pytest

from facerec.kernels import compiling

CALLEE = """
from facerec.kernels import kernel
OFFSET = {offset}
@kernel
def scale(x):
    return x * {factor}
"""
CALLER = """
from facerec.kernels import kernel
import callee
{imports}
@kernel
def run(x):
    return {body}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Writes two modules and imports them afresh, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def start(factor=2, offset=0, imports="", body="callee.scale(x) + callee.OFFSET"):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor, offset=offset))
        (tmp_path / "caller.py").write_text(CALLER.format(imports=imports, body=body))
        forget()
        return importlib.import_module("caller").run

    def forget():
        compiling._file_digest.cache_clear()
        importlib.invalidate_caches()
        for name in "caller", "callee":
            sys.modules.pop(name, None)

    yield start
    forget()


def answer_and_hits(run):
    return run(10), sum(run.stats.cache_hits.values())


@pytest.mark.parametrize(
    "style", [{}, {"imports": "from callee import scale, OFFSET", "body": "scale(x) + OFFSET"}]
)
def test_a_change_in_another_file_is_noticed(start, style):
    assert answer_and_hits(start(**style)) == (20, 0)
    assert answer_and_hits(start(**style)) == (20, 1)
    assert answer_and_hits(start(factor=3, **style)) == (30, 0)
    assert start(factor=3, **style)(0.5) == 1.5
    assert start(factor=3, offset=1, **style)(10) == 31


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:500], lambda b: b[:900] + bytes(64) + b[964:]]
)
def test_a_damaged_file_is_replaced(start, tmp_path, damage):
    start()(10)
    files = list(tmp_path.rglob("*.nb?"))
    assert len(files) == 2
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    assert answer_and_hits(start()) == (20, 0)
    assert answer_and_hits(start()) == (20, 1)


def test_a_failed_write_neither_stops_a_run_nor_leaves_old_code_in_force(start, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    start()(10)
    monkeypatch.setattr(Path, "unlink", full)
    monkeypatch.setattr(Path, "write_bytes", full)
    for _ in range(2):
        assert answer_and_hits(start(factor=3)) == (30, 0)
