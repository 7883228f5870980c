import shutil

import pytest

import facerec


@pytest.fixture(scope="session")
def lfw(data_dir):
    """The photos of each person."""
    return [sorted(folder.iterdir()) for folder in sorted((data_dir / "lfw").iterdir())]


@pytest.fixture(scope="session")
def team_folder(lfw, tmp_path_factory):
    """Three photos each of the first ten."""
    root = tmp_path_factory.mktemp("team")
    for photo in (photo for own in lfw[:10] for photo in own[:3]):
        (root / photo.parent.name).mkdir(exist_ok=True)
        shutil.copyfile(photo, root / photo.parent.name / photo.name)
    return root


@pytest.fixture(scope="session")
def trained():
    return {}


@pytest.fixture
def team(network, team_folder, trained):
    """A recogniser of those, which tests must not edit."""
    if not trained:
        trained["team"] = facerec.Recognizer.train(facerec.load_dataset(team_folder))
    return trained["team"]
