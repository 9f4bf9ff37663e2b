import numpy as np
import pytest

from skilltune.verdict.statistics import ALPHA, FEWEST_UNITS, confirmable_gain, difference_interval, sign_flip_p_value


@pytest.mark.parametrize(
    ("differences", "p_value"),
    [
        ([], 1),
        ([0, 0], 1),
        ([1] * 5 + [0] * 50, 1 / 32),
        ([1, 1, 1, -1], 5 / 16),
        ([-1] * 5, 1),
        ([0.1, 0.2, 0.3, 0.4, 0.5], 1 / 32),
        ([-0.1, 0.2, 0.3, 0.4, 0.5], 2 / 32),
        ([0.3], 1 / 2),
        ([1 / 3, 1 / 3, 1 / 3, -1], 9 / 16),
        ([1, 1e-6, 1e-6], 1 / 8),
    ],
)
def test_p_values_are_exact(differences, p_value):
    assert sign_flip_p_value(differences) == pytest.approx(p_value)


def test_fewer_than_five_units_can_never_pass():
    assert FEWEST_UNITS == 5
    assert sign_flip_p_value([1] * 4) > ALPHA
    assert confirmable_gain(4) is None


def differences(rng, units, gain):
    loss = 0.1 * (1 - gain)
    return rng.choice([1, -1, 0], units, p=[gain + loss, loss, 1 - gain - 2 * loss])


@pytest.mark.parametrize("units", [5, 6, 10, 20, 60])
def test_the_gate_passes_as_often_as_promised(units):
    rng = np.random.default_rng(0)

    def pass_rate(gain):
        return np.mean([sign_flip_p_value(differences(rng, units, gain)) <= ALPHA for _ in range(1000)])

    assert pass_rate(0) <= ALPHA
    assert pass_rate(confirmable_gain(units)) == pytest.approx(0.81, abs=0.04)


@pytest.mark.parametrize(("units", "size", "gain"), [(10, 1, 0.05), (60, 1, 0.3), (20, 1, 0.95), (12, 5, 0.3)])
def test_the_interval_covers_the_truth(units, size, gain):
    rng = np.random.default_rng(0)
    intervals = [difference_interval([[d] * size for d in differences(rng, units, gain)]) for _ in range(1000)]
    assert np.mean([low <= gain <= high for low, high in intervals]) >= 0.935


def test_the_interval_is_neither_empty_nor_lazy():
    assert difference_interval([[0]] * 20) == pytest.approx((-0.097, 0.097), abs=0.001)
    assert difference_interval([[1]] * 20 + [[0]] * 40) == pytest.approx((0.194, 0.451), abs=0.005)
