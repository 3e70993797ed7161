import numpy as np
import pytest
from sklearn import metrics as reference

from weald.evaluation.classification import CostMatrix, Decided, score_decisions
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.evaluation.regression import score_values
from weald.report.verdicts import zeros_in_averages


def scored(truth, chosen, classes="ny", probabilities=None, losses=None, actions=(), positive="y", **rows):
    truth, chosen = np.asarray(truth), np.asarray(chosen)
    if probabilities is None:
        probabilities = np.eye(len(classes) + len(actions))[chosen][:, : len(classes)]
    losses = 1 - np.eye(len(classes)) if losses is None else np.array(losses, float)
    predictions = Predictions(Forecast(probabilities), truth, tuple(classes), Origin.NEW_ROWS, **rows)
    stakes = CostMatrix((*classes, *actions), losses, np.eye(*losses.shape, dtype=bool), positive)
    return score_decisions(predictions, Decided(chosen, probabilities.max(axis=1)), stakes)


def values(evaluation):
    return {name: estimate.value for name, estimate in evaluation.metrics.items()}


def of_numbers(truth, predicted, bounds=None, **rows):
    forecast = Forecast(np.asarray(predicted, float)[:, None], bounds)
    return score_values(Predictions(forecast, np.asarray(truth, float), (), Origin.NEW_ROWS, **rows), 0.9)


def test_the_worked_example():
    counts = [17, 25, 3, 55]  # TP, FP, FN, TN
    evaluation = scored(
        np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts), losses=[[0, 1], [5, 0]]
    )
    expected = {
        "accuracy": 0.72,
        "sensitivity": 0.85,
        "specificity": 0.6875,
        "precision": 0.4048,
        "npv": 0.9483,
    }
    expected |= {"f_score": 0.5484, "loss": 0.40, "auc": (0.85 + 0.6875) / 2}
    assert {name: values(evaluation)[name] for name in expected} == pytest.approx(expected, abs=5e-5)
    assert evaluation.confusion.counts == ((55, 25), (3, 17))
    baseline = evaluation.baseline
    assert (baseline.decision, baseline.loss.value, baseline.saving.value) == ("y", 0.8, 0.4)


def test_many_classes_are_averaged_as_scikit_learn_averages_them():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=300)
    votes = rng.integers(1, 4, (300, 4)) + np.eye(4)[truth]  # with many ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    chosen = probabilities.argmax(axis=1)
    found = values(scored(truth, chosen, "abcd", probabilities, positive=None))
    precision, recall, f_score, _ = reference.precision_recall_fscore_support(truth, chosen, average="macro")
    assert [found["precision"], found["sensitivity"], found["f_score"]] == pytest.approx(
        [precision, recall, f_score]
    )
    assert found["auc"] == pytest.approx(reference.roc_auc_score(truth, probabilities, multi_class="ovr"))


@pytest.mark.parametrize("seed", range(12))
def test_averages_agree_with_scikit_learn_when_classes_are_absent_uncalled_new_or_referred(seed):
    rng = np.random.default_rng(seed)
    truth, chosen = (rng.choice(rng.permutation(count)[:3], 40) for count in (6, 5))  # "f" is new
    handled, weights = rng.random(40) < 0.8, rng.uniform(0.5, 2, 40)
    forecast = Forecast(np.eye(5)[chosen])
    found = score_decisions(
        Predictions(forecast, truth, tuple("abcdef"), Origin.NEW_ROWS, weights=weights),
        Decided(chosen, np.ones(40), ~handled),
        CostMatrix(tuple("abcde"), 1 - np.eye(6, 5), np.eye(6, 5, dtype=bool)),
    )
    expected = reference.precision_recall_fscore_support(
        truth[handled], chosen[handled], average="macro", sample_weight=weights[handled], zero_division=0
    )
    assert [values(found)[key] for key in ("precision", "sensitivity", "f_score")] == pytest.approx(
        expected[:3]
    )


def test_the_classes_that_count_as_0_are_pointed_out():
    found = scored([0, 0, 1, 3], [0, 2, 1, 1], "abcde", positive=None)
    assert values(found)["precision"] == (1 + 0.5) / 4
    assert zeros_in_averages(found) == "A class that was called but never true (c) counts as 0."
    assert not zeros_in_averages(scored([0, 1], [0, 1], "abc", positive=None))


def test_a_metric_that_the_rows_cannot_define_is_absent():
    defined = {"loss", "accuracy", "specificity", "npv", "log_loss", "brier", "calibration_error"}
    assert set(values(scored([0, 0, 0], [0, 0, 0]))) == defined
    assert set(values(of_numbers([2, 2], [1, 4]))) == {"rmse", "mae"}


def test_an_action_counts_in_the_loss_and_not_in_the_accuracy():
    found = values(scored([0, 1, 1, 0], [0, 0, 2, 2], actions=["refer"], losses=[[0, 1, 0.25], [1, 0, 0.25]]))
    assert (found["loss"], found["accuracy"]) == (1.5 / 4, 0.5)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e100])
def test_numeric_metrics_match_scikit_learn_in_any_unit(unit):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200)
    predicted = truth + rng.normal(size=200) / 2
    found = values(of_numbers(truth * unit, predicted * unit, np.add.outer(predicted, [-0.5, 0.5]) * unit))
    assert found["r2"] == pytest.approx(reference.r2_score(truth, predicted))
    assert found["rmse"] / unit == pytest.approx(reference.root_mean_squared_error(truth, predicted))
    assert found["mae"] / unit == pytest.approx(reference.mean_absolute_error(truth, predicted))
    assert found["coverage"] == np.mean(np.abs(truth - predicted) <= 0.5)
    assert found["width"] / unit == pytest.approx(1)


def test_one_large_error_does_not_make_a_good_model_look_like_luck():
    truth = np.linspace(-2, 2, 60)
    assert of_numbers(truth, truth + np.r_[1.2, np.full(59, 0.01)]).metrics["r2"].low > 0.5


def noisy_forecasts(n_classes, rows=300):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=rows)
    votes = rng.integers(1, 6, (rows, n_classes)) + 2 * np.eye(n_classes)[truth]
    return truth, votes / votes.sum(axis=1, keepdims=True), rng.uniform(0.1, 3, rows)


@pytest.mark.parametrize("classes", ["ny", "abcd"])
def test_weighted_metrics_match_scikit_learn(classes):
    truth, chances, weights = noisy_forecasts(len(classes))
    chosen, two = chances.argmax(axis=1), len(classes) == 2
    found = values(scored(truth, chosen, classes, chances, positive="y" if two else None, weights=weights))
    scores, average = chances[:, 1] if two else chances, "binary" if two else "macro"
    expected = {
        "accuracy": reference.accuracy_score(truth, chosen, sample_weight=weights),
        "f_score": reference.f1_score(truth, chosen, average=average, sample_weight=weights),
        "auc": reference.roc_auc_score(truth, scores, multi_class="ovr", sample_weight=weights),
        "log_loss": reference.log_loss(truth, chances, sample_weight=weights),
        "brier": reference.brier_score_loss(truth, scores, sample_weight=weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_weighted_numeric_metrics_match_scikit_learn():
    truth, predicted, weights = np.random.default_rng(0).random((3, 50))
    found = values(of_numbers(truth, predicted, weights=weights))
    assert found["r2"] == pytest.approx(reference.r2_score(truth, predicted, sample_weight=weights))
    assert found["mae"] == pytest.approx(np.average(np.abs(truth - predicted), weights=weights))


def test_repeating_the_same_predictions_narrows_no_interval():
    truth, chances, _ = noisy_forecasts(2)
    once = scored(truth, chances.argmax(axis=1), "ny", chances)
    rows = np.tile(np.arange(300), 10)
    often = scored(truth[rows], chances[rows].argmax(axis=1), "ny", chances[rows], rows=rows)
    assert (often.rows, often.confusion) == (300, once.confusion)
    for name, estimate in once.metrics.items():
        again = often.metrics[name]
        assert again.high - again.low == pytest.approx(estimate.high - estimate.low, rel=0.05), name


def test_no_mistake_in_ten_groups_is_worth_ten_cases():
    truth = np.arange(1000) % 2
    assert scored(truth, truth, groups=np.arange(1000) // 100).metrics["accuracy"].low == pytest.approx(
        0.025**0.1
    )


def test_calibration_error_finds_a_known_gap_and_does_not_mistake_noise_for_one():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.2, 0.8, 4000)
    chances, draws = np.column_stack([1 - chance, chance]), rng.random(4000)
    fair, off = (scored((draws < chance + gap) * 1, draws.astype(int), "ny", chances) for gap in (0, 0.1))
    assert fair.metrics["calibration_error"].low == 0
    assert 0.03 < off.metrics["calibration_error"].low < 0.1 < off.metrics["calibration_error"].high


def test_curves_are_short_and_their_points_lie_on_the_full_ones():
    rng = np.random.default_rng(0)
    truth, weights = rng.integers(2, size=3000), rng.uniform(1, 2, 3000)
    chance = 1 / (1 + np.exp(rng.normal(1 - 2 * truth)))
    curves = scored(
        truth, (chance > 0.5) * 1, "ny", np.column_stack([1 - chance, chance]), weights=weights
    ).curves
    assert max(len(column) for curve in curves.values() for column in curve.values()) < 40
    fallout, recall, _ = reference.roc_curve(truth, chance, sample_weight=weights, drop_intermediate=False)
    precision, recalls, _ = reference.precision_recall_curve(truth, chance, sample_weight=weights)
    for name, full in (("roc", (fallout, recall)), ("precision_recall", (recalls, precision))):
        for point in zip(*curves[name].values(), strict=True):
            assert np.abs(np.transpose(full) - point).sum(axis=1).min() < 2e-5
    for factor, loss in zip(curves["costs"]["factor"], curves["costs"]["loss"], strict=True):
        flagged = chance > 1 / (1 + factor)
        costs = np.where(truth, factor * ~flagged, flagged)
        assert loss == pytest.approx(np.average(costs, weights=weights), rel=5e-3)


def test_the_error_reject_curve_keeps_ties_together():
    chance = np.repeat([1.0, 0.8, 0.6], [50, 30, 20])
    truth = np.repeat([1, 0, 1, 0], [77, 3, 13, 7])
    curves = scored(truth, np.ones(100, int), "ny", np.column_stack([1 - chance, chance])).curves
    assert curves["error_reject"] == {
        "handled": (0.5, 0.8, 1),
        "error": (0, 0.0375, 0.1),
        "threshold": (1, 0.8, 0.6),
    }


def coverage(draw, rows, trials=150):
    """How often each metric's interval on `rows` rows holds its value on very many."""
    rng = np.random.default_rng(0)
    true = values(draw(rng, 100_000))
    samples = [draw(rng, rows).metrics for _ in range(trials)]
    return {
        name: np.mean([s[name].low - 1e-9 <= true[name] <= s[name].high + 1e-9 for s in samples])
        for name in true
    }


def two_classes(rng, rows):
    truth = (rng.random(rows) < 0.2).astype(int)
    chance = 1 / (1 + np.exp(-rng.normal(2.5 * truth, 1 + truth)))
    return scored(truth, (chance > 0.6) * 1, "ny", np.column_stack([1 - chance, chance]), [[0, 1], [20, 0]])


def five_classes(rng, rows):
    truth = rng.integers(5, size=rows)
    scores = np.exp(rng.normal(size=(rows, 5)) + 2 * np.eye(5)[truth])
    return scored(truth, scores.argmax(axis=1), "abcde", scores / scores.sum(axis=1)[:, None], positive=None)


def skewed_errors(rng, rows):
    signal = rng.normal(size=rows)
    return of_numbers(signal + rng.exponential(0.5, rows) - 0.5, signal)


def clustered(rng, rows):
    """Groups of about five share their class, most of their score and their weight."""
    groups = rng.integers(rows // 5, size=rows)
    truth = (rng.random(rows) < 0.3).astype(int)[groups]
    chance = 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=rows)[groups] - rng.normal(size=rows) / 2))
    chances, weights = np.column_stack([1 - chance, chance]), rng.uniform(1, 4, rows)[groups]
    return scored(truth, (chance > 0.4) * 1, "ny", chances, [[0, 1], [3, 0]], groups=groups, weights=weights)


def clustered_errors(rng, rows):
    groups, signal = rng.integers(rows // 5, size=rows), rng.normal(size=rows)
    truth = signal + rng.normal(size=rows)[groups] / 2
    return of_numbers(truth, signal, np.add.outer(signal, [-0.8, 0.8]), groups=groups)


@pytest.mark.parametrize("draw", [two_classes, five_classes, skewed_errors, clustered, clustered_errors])
def test_intervals_hold_the_truth_about_95_times_in_100(draw):
    shares = coverage(draw, rows=200)
    assert min(shares.values()) > 0.9, shares
    assert min(shares.values()) < 0.985, shares
