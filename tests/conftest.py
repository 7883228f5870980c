import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import facerec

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
