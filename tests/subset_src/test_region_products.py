import numpy as np
import pytest
from numpy.testing import assert_allclose

from facerec_subset_src.region_products import region_products


@pytest.mark.parametrize(("classes", "each"), [(1, 1), (3, 2), (3, 3)])
def test_agrees_with_numpy(rng, classes, each):
    probes, means = (rng.standard_normal(shape, np.float32) for shape in [(4, 2, 37), (2, 5, 37)])
    photos = rng.integers(-127, 128, (9, 2, 37), np.int8)
    candidates, subsets = rng.integers(0, 5, (4, classes)), rng.integers(-1, 9, (4, classes, each))
    chosen = photos[subsets] * (subsets >= 0)[..., None, None]
    atoms = np.concatenate([means.swapaxes(0, 1)[candidates][:, :, None], chosen], axis=2)
    atoms = atoms.reshape(4, -1, 2, 37)
    expected = np.einsum("narw,nbrw->nrab", atoms, np.concatenate([atoms, probes[:, None]], axis=1))
    assert_allclose(
        region_products(probes, means, photos, candidates, subsets), expected, atol=1e-2
    )
    with pytest.raises(ValueError, match="do not fit"):
        region_products(probes, means, photos, candidates + 5, subsets)
