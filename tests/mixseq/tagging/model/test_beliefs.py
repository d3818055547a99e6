import numpy as np
import pytest
from scipy.special import expit

from mixseq.tagging.model.beliefs import Calibration


def test_a_calibration_recovers_the_true_chances_and_the_f1_that_they_imply():
    rng = np.random.default_rng(0)
    odds = rng.normal(2, 4, 20_000)
    right = rng.random(len(odds)) < expit(0.5 * odds - 1)
    calibration = Calibration.fit(odds, right, missed=2.0)
    assert calibration[:2] == pytest.approx((0.5, -1), abs=0.05)
    gold = right.sum() + 2 * (~right).sum()
    assert calibration.expected_f1(odds) == pytest.approx(
        200 * right.sum() / (gold + len(odds)), 0.01
    )


@pytest.mark.parametrize("count", [0, 3, 500])
def test_spans_that_were_all_right_or_none_at_all_give_a_finite_calibration(count):
    scores = Calibration.fit(np.full(count, 3.0), np.ones(count), 1).scores(np.array([0.0, 3.0]))
    assert 0.4 < scores[0] < scores[1] < 1
