import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import facerec
from facerec import registry

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("FACEREC_DATA"):
        pytest.skip("FACEREC_DATA does not name a folder of research data sets")
    return Path(os.environ["FACEREC_DATA"]).resolve()


@pytest.fixture(scope="session")
def orl():
    return facerec.load_dataset("orl")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def blobs():
    """Makes (samples, labels): noisy classes that a few of the features tell apart."""

    def make(n=60, d=12, c=4, seed=0):
        rng = np.random.default_rng(seed)
        labels = np.arange(n) % c
        centres = 1.5 * rng.normal(size=(c, d)) * (np.arange(d) < 6)
        return centres[labels] + rng.normal(size=(n, d)), labels

    return make


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Installs a one-module plugin for the length of a test; returns a function to remove it."""
    names = []

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[facerec]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        names.append(name)
        registry.refresh()
        return lambda: (shutil.rmtree(info), registry.refresh())

    yield install
    for name in names:
        sys.modules.pop(name, None)
    registry.refresh()
