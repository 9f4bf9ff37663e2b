import numpy as np
import pytest

from skilltune.search.posterior import Posterior

SHARED, TASKS, DEVIATION = 5, 4, 0.6
NONE = np.zeros(SHARED)


@pytest.fixture
def posteriors():
    """The second has each task's level as one more shared weight, so it keeps the whole covariance."""
    rng = np.random.default_rng(0)
    lean, whole = Posterior(SHARED, TASKS, DEVIATION), Posterior(SHARED + TASKS, 1, 0)
    for _ in range(60):
        features, task, share = rng.normal(size=SHARED), rng.integers(TASKS), rng.choice([0, 0.3, 1])
        lean.observe(features, task, share)
        whole.observe(np.append(features, DEVIATION * np.eye(TASKS)[task]), 0, share)
    return lean, whole


def test_it_loses_nothing_of_the_whole_covariance(posteriors):
    lean, whole = posteriors
    assert lean.covariance == pytest.approx(whole.covariance[:SHARED, :SHARED])
    assert [*lean.mean, *lean.own_levels() / DEVIATION] == pytest.approx(whole.mean)
    of_the_average = np.append(np.ones(SHARED), DEVIATION * np.array([2, 1, 0, 0]) / 3)
    assert lean.odds(np.ones(SHARED), [0, 1, 0])[:2] == pytest.approx(whole.odds(of_the_average, [0])[:2])


def test_resetting_weights_leaves_the_odds_without_them(posteriors):
    lean, features = posteriors[0], np.array([1.0, 0, 0, 2, -1])
    before = lean.odds(features, [2])[:2]
    lean.reset_weights(slice(1, 3))
    assert lean.odds(features, [2])[:2] == pytest.approx(before)
    assert lean.covariance[1:3] == pytest.approx(np.eye(SHARED)[1:3])


def test_draws_have_its_moments(posteriors):
    lean, rng = posteriors[0], np.random.default_rng(0)
    levels = [lean.draw(rng)[1][0] for _ in range(2000)]
    assert (np.mean(levels), np.var(levels)) == pytest.approx(lean.odds(NONE, [0])[:2], abs=0.02)
