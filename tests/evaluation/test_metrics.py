import numpy as np
import pytest
from sklearn import metrics as reference

from weald.evaluation.classes import score_decisions
from weald.evaluation.numbers import score_values
from weald.evaluation.predictions import Forecast, Origin, Predictions


def scored(truth, chosen, classes="ny", probabilities=None, losses=None, actions=(), positive="y"):
    truth, chosen = np.asarray(truth), np.asarray(chosen)
    if probabilities is None:
        probabilities = np.eye(len(classes) + len(actions))[chosen][:, : len(classes)]
    losses = 1 - np.eye(len(classes)) if losses is None else np.array(losses, float)
    predictions = Predictions(Forecast(probabilities), truth, tuple(classes), Origin.NEW_ROWS)
    return score_decisions(predictions, chosen, (*classes, *actions), losses, positive)


def values(evaluation):
    return {name: estimate.value for name, estimate in evaluation.metrics.items()}


def of_numbers(truth, predicted, bounds=None):
    forecast = Forecast(np.asarray(predicted, float)[:, None], bounds)
    return score_values(Predictions(forecast, np.asarray(truth, float), (), Origin.NEW_ROWS), 0.9)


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
    assert values(evaluation) == pytest.approx(expected, abs=5e-5)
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


def test_a_metric_that_the_rows_cannot_define_is_absent():
    assert set(values(scored([0, 0, 0], [0, 0, 0]))) == {"loss", "accuracy", "specificity", "npv"}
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


def coverage(draw, rows, trials=300):
    """How often each metric's interval on `rows` rows holds its value on very many."""
    rng = np.random.default_rng(0)
    true = values(draw(rng, 300_000))
    samples = [draw(rng, rows).metrics for _ in range(trials)]
    return {name: np.mean([s[name].low <= true[name] <= s[name].high for s in samples]) for name in true}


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


@pytest.mark.parametrize("draw", [two_classes, five_classes, skewed_errors])
def test_intervals_hold_the_truth_about_95_times_in_100(draw):
    shares = coverage(draw, rows=200)
    assert min(shares.values()) > 0.92, shares
    assert min(shares.values()) < 0.985, shares
