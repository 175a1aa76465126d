import numpy as np
import pytest

from benchmarks import scores


def test_accuracy_matches_one_to_one_and_counts_outliers_as_wrong():
    truth = np.array(list("aaaabb"), dtype=object)
    assert scores.accuracy(truth, np.array(["x", "x", "y", None, "z", "z"])) == pytest.approx(100 * 4 / 6)


def test_a_small_intent_is_not_found_among_the_outliers():
    truth = np.array(["a"] * 10 + ["b"] * 10 + ["c"] * 10 + ["d"] * 40, dtype=object)
    predicted = np.array(["x"] * 10 + [None] * 10 + ["y"] * 50)
    assert scores.small_intents_found(truth, predicted) == pytest.approx(100 / 3)


def test_word_f1_splits_at_underscores_and_capitals():
    assert scores.word_f1("cancel_insurance_plan", "CancelPlan") == 0.8
