import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

from facerec.kernels import lasso


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("atoms", [20, 150])
def test_agrees_with_scikit_learn(rng, atoms, positive):
    dictionary, probes = rng.normal(size=(atoms, 60)), rng.normal(size=(5, 60))
    codes = lasso(dictionary @ dictionary.T, probes @ dictionary.T, 4.0, positive)
    oracle = Lasso(4.0 / 120, fit_intercept=False, positive=positive, tol=1e-13, max_iter=10**5)
    assert codes.any(axis=1).all()
    assert_allclose(codes, oracle.fit(dictionary.T, probes.T).coef_, atol=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("dtype", "slack"), [(np.float32, 1e-4), (np.float64, 1e-8)])
@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32 - 1),
    atoms=st.integers(1, 200),
    features=st.integers(1, 80),
    alpha=st.sampled_from([0, 1e-3, 0.01, 0.3, 10]),
    offset=st.sampled_from([0, 5]),
    positive=st.booleans(),
)
def test_optimal_on_collinear_duplicate_and_zero_atoms(
    dtype, slack, seed, atoms, features, alpha, offset, positive
):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(atoms + 3, features)) + offset
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    dictionary, probes = rows[:atoms][rng.integers(0, atoms, atoms)], rows[-4:]
    dictionary[-1] = 0
    gram, targets = dictionary @ dictionary.T, probes @ dictionary.T
    codes = lasso(gram.astype(dtype), targets.astype(dtype), alpha, positive)
    correlations = targets - codes @ gram
    slack *= max(1, np.abs(codes).sum(axis=1).max() / 10) * (30 if alpha == 0 else 1)
    assert (correlations if positive else np.abs(correlations)).max() <= alpha / 2 + slack
    assert_allclose(correlations[codes != 0], alpha / 2 * np.sign(codes[codes != 0]), atol=slack)
    assert not positive or codes.min() >= 0


def test_each_probe_may_have_its_own_dictionary(rng):
    dictionaries, probes = rng.normal(size=(40, 10, 30)), rng.normal(size=(40, 30))
    grams, targets = dictionaries @ dictionaries.mT, np.einsum("pad,pd->pa", dictionaries, probes)
    alone = [lasso(gram, target[None], 1.0)[0] for gram, target in zip(grams, targets, strict=True)]
    assert_allclose(lasso(grams, targets, 1.0), alone)
