import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import facerec
from facerec import registry

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# No test may download anything, or find what its user has downloaded.
os.environ["FACEREC_OFFLINE"] = "1"
os.environ.pop("FACEREC_WEIGHTS", None)
_CACHE = tempfile.TemporaryDirectory(prefix="facerec-tests-")
os.environ["FACEREC_CACHE"] = _CACHE.name


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("FACEREC_DATA"):
        pytest.skip("FACEREC_DATA does not name a folder of research data sets")
    return Path(os.environ["FACEREC_DATA"]).resolve()


@pytest.fixture(scope="session")
def orl():
    return facerec.load_orl()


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


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("networks")


@pytest.fixture
def network(data_dir, shared_cache, private_cache, monkeypatch):
    """Lets a test use the pretrained weights among the research data."""
    monkeypatch.setenv("FACEREC_WEIGHTS", str(data_dir))
    monkeypatch.setenv("FACEREC_CACHE", str(shared_cache))


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACEREC_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def crop(orl):
    """The crop of one of the shipped people, both numbers counted from 1."""

    def crop(person, shot=1):
        [face] = orl.X[orl.names == f"s{person}/{shot}"]
        return Image.fromarray(np.rint(face * 255).astype(np.uint8))

    return crop


@pytest.fixture(scope="session")
def photo(crop):
    """A photo of a wall with faces before it, each given as person, shot, left, top and zoom."""

    def photo(*faces, size=(200, 180)):
        wall = Image.new("L", size, 50)
        for person, shot, left, top, zoom in faces:
            face = crop(person, shot)
            wall.paste(face.resize((round(46 * zoom), round(56 * zoom))), (left, top))
        return wall.convert("RGB")

    return photo


@pytest.fixture(scope="session")
def album(photo, tmp_path_factory):
    """A folder a person, of three photos each."""
    root = tmp_path_factory.mktemp("album")
    for name, person in {"Ann": 5, "Bob": 13, "Zoë": 21}.items():
        (root / name).mkdir()
        for shot in 1, 2, 3:
            face = person, shot, 30 + 15 * shot, 40 - 8 * shot, 1.4 + 0.2 * shot
            photo(face).save(root / name / f"{shot}.jpg", quality=92)
    return root
