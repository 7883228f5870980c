import numpy as np
import pytest
from PIL import Image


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
