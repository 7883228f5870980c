"""The papers' methods at their defaults, on research data."""

import pytest

import facerec


@pytest.mark.parametrize(
    ("method", "source", "train", "least"),
    [
        ("unit + subset_src(subset_size=30)", "yaleb", 32, 0.975),
        ("unit + subset_src(subset_size=20)", "orl", 5, 0.93),
        ("unit + jslr", "feret_32x32.mat", 4, 0.9),
        ("unit + jslr", "pie_c29_32x32.mat", 4, 0.87),
    ],
)
def test_two_splits(data_dir, method, source, train, least):
    data = facerec.load_dataset(data_dir / source, faces="crops")
    evaluation = facerec.evaluate(data, method, train_per_class=train, repeats=2, resume=False)
    assert evaluation.results[0].accuracy >= least
