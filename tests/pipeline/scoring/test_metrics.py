"""The figures in a summary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from visword.pipeline.scoring.metrics import accuracy_interval, operating_point, summarise


@given(pairs=st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abc")), min_size=1, max_size=50))
def test_scores_equal_plain_counting(pairs):
    truth, said = np.array(pairs).T
    found = summarise(truth, said, np.full(len(truth), 0.7), np.array(list("abc")))
    names = sorted({*truth, *"abc"})
    recalls = [pairs.count((name, name)) / sum(truth == name) if name in truth else None for name in names]
    precisions = [pairs.count((name, name)) / sum(said == name) if name in said else None for name in names]
    assert [row["label"] for row in found["classes"]] == names
    assert [row["recall"] for row in found["classes"]] == recalls
    assert [row["precision"] for row in found["classes"]] == precisions
    assert found["balanced_accuracy"] == pytest.approx(np.mean([one for one in recalls if one is not None]))
    assert found["confusion"] == [[pairs.count((row, column)) for column in names] for row in names]
    wilson = binomtest(int((truth == said).sum()), len(truth)).proportion_ci(method="wilson")
    assert found["accuracy_interval"] == pytest.approx([wilson.low, wilson.high], abs=1e-6)
    assert found["calibration_error"] == pytest.approx(abs(found["accuracy"] - 0.7))


def test_groups_that_fail_together_widen_the_interval():
    groups = np.arange(1000) // 100
    assert accuracy_interval(groups < 8, groups) == pytest.approx(accuracy_interval(np.arange(10) < 8))


def test_operating_point():
    positive, chances = np.arange(8) < 4, np.array([0.9, 0.8, 0.4, 0.1, 0.5, 0.45, 0.3, 0.05])
    point = operating_point(positive, chances, 0.75)
    assert (point["recall"], point["false_alarms"], point["false_alarm_rate"]) == (0.75, 2, 0.5)
    assert 0.3999 < point["threshold"] <= 0.4
