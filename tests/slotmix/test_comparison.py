import numpy as np
import pytest
from scipy import stats

from slotmix import comparison


def test_a_summary_has_means_deviations_and_what_the_runs_agree_on():
    runs = [{"task": "a", "f1": f1, "name": str(f1), "words": 7} for f1 in (1.0, 2.0, 6.0)]
    runs[0]["odd"] = 1
    spread = {"f1": pytest.approx(7**0.5), "words": 0}
    assert comparison.summary(runs) == {
        "task": "a",
        "f1": 3,
        "words": 7,
        "std": spread,
        "runs": runs,
    }


@pytest.mark.parametrize("ours", [[4.0], [3.0, 5.0], [2.0, 4.0, 3.5, 6.0]])
def test_where_sentences_are_alike_the_test_is_students(ours):
    theirs = [1.0, 2.5, 2.0]
    lead = comparison.lead(*(np.reshape(runs, (-1, 1, 1)) for runs in (ours, theirs)), sum)
    assert lead["p_value"] == pytest.approx(stats.ttest_ind(ours, theirs).pvalue, abs=0.03)


def test_seeds_of_one_system_differ_as_runs_but_not_as_groups(monkeypatch):
    monkeypatch.setattr(comparison, "_RESAMPLES", 100)
    rng = np.random.default_rng(0)

    def runs(count, accuracy=0.7):
        return rng.random((count, 1000, 1)) < rng.normal(accuracy, 0.04, (count, 1, 1))

    def share_called_different(count, accuracy):
        leads = (comparison.lead(runs(count, accuracy), runs(count), sum) for _ in range(30))
        return np.mean([lead["p_value"] < 0.05 for lead in leads])

    assert share_called_different(1, 0.7) > 0.3
    assert share_called_different(3, 0.7) <= 0.1
    assert share_called_different(3, 0.9) > 0.8
