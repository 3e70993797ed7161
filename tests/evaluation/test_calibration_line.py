import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from weald.decision.costs import make_policy
from weald.evaluation.calibration_line import least_squares_line, logistic_line
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.evaluation.weighting import PredictionWeights
from weald.pipeline.scoring import score
from weald.report.verdicts import calibration_verdict


def predictions(values, truth, labels=(), weights=None):
    return Predictions(Forecast(values), truth, labels, Origin.NEW_ROWS, weights=weights)


def sample(rows, weights=None):
    return PredictionWeights.of(predictions(np.zeros((rows, 1)), np.zeros(rows), weights=weights))


def draw(rng, rows, slope=1.0, intercept=0.0):
    odds = 2 * rng.normal(size=rows)
    return expit(odds), rng.random(rows) < expit(intercept + slope * odds)


@pytest.mark.parametrize("slope", [0.0, 0.5, 3.0])
def test_it_is_a_weighted_logistic_regression(slope):
    rng = np.random.default_rng(0)
    (chances, came_true), weights = draw(rng, 300, slope, 1.0), rng.uniform(1, 3, 300)
    found, odds = logistic_line(chances, came_true, sample(300, weights)), logit(chances)
    reference = LogisticRegression(C=1e12, tol=1e-10).fit(odds[:, None], came_true, weights)
    shift = optimize.brentq(lambda a: (weights * (came_true - expit(a + odds))).sum(), -9, 9)
    assert found["calibration_slope"].value == pytest.approx(reference.coef_[0, 0], abs=1e-4)
    assert found["calibration_intercept"].value == pytest.approx(shift, abs=1e-5)


def test_its_intervals_cover():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(300):
        slope, intercept = logistic_line(*draw(rng, 300), sample(300)).values()
        covered += slope.low < 1 < slope.high, intercept.low < 0 < intercept.high
    assert covered / 300 == pytest.approx([0.95, 0.95], abs=0.035)


def test_separated_or_constant_chances_have_no_slope():
    came_true = np.arange(20) < 10
    for chances in (np.where(came_true, 1.0, 0.0), np.full(20, 0.3)):
        assert list(logistic_line(chances, came_true, sample(20))) == ["calibration_intercept"]
    assert not logistic_line(np.linspace(0, 1, 20), np.ones(20, bool), sample(20))


def test_for_a_number_it_is_least_squares():
    predicted, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    truth = 0.3 + 0.6 * predicted + noise
    found, reference = least_squares_line(predicted, truth, sample(2_000)), stats.linregress(predicted, truth)
    slope = found["calibration_slope"]
    assert slope.value == pytest.approx(reference.slope)
    assert slope.high - slope.value == pytest.approx(1.96 * reference.stderr, rel=0.1)
    assert found["calibration_intercept"].value == pytest.approx((truth - predicted).mean())


@pytest.mark.parametrize(
    ("slope", "intercept", "said"), [(1, 0, ""), (0.5, 0, "too extreme"), (1, 1, "too low")]
)
def test_the_summary_speaks_only_of_chances_that_are_off(slope, intercept, said):
    chances, came_true = draw(np.random.default_rng(0), 2_000, slope, intercept)
    rows = predictions(np.column_stack([1 - chances, chances]), came_true.astype(int), ("no", "yes"))
    verdict = calibration_verdict(score(rows, make_policy({"no": 2, "yes": 1}, (), (), "yes"), None))
    assert said in verdict
    assert bool(said) == bool(verdict)
