import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.isotonic import IsotonicRegression

from weald.core.target import NO_ROWS, Target
from weald.decision import calibration, platt
from weald.decision.calibration import Calibration
from weald.decision.costs import Cost, make_policy


def timid_scores(rows, n_classes, seed):
    """Scores that rank well but understate, as a forest's votes do; their labels; the true probabilities."""
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(rows, n_classes)) + np.linspace(0, 1.5, n_classes)
    truth = softmax(logits, axis=1)
    labels = (rng.random((rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    return softmax(logits / 2, axis=1), Target(labels, n_classes), truth


def two_columns(chances):
    return np.column_stack([1 - chances, chances])


@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_calibration_recovers_the_true_probabilities(n_classes):
    fitted = Calibration.fit(*timid_scores(6000, n_classes, 0)[:2])
    scores, _, truth = timid_scores(2000, n_classes, 1)
    calibrated = fitted.apply(scores)
    assert np.abs(calibrated - truth).mean() < np.abs(scores - truth).mean() / 6
    assert calibrated.sum(axis=1) == pytest.approx(1)


def test_newtons_method_finds_what_a_general_optimiser_does():
    scores, target, _ = timid_scores(300, 4, 2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 300)
    sigmoid = platt.fit_sigmoid(scores, target.values, weights)
    counts = np.bincount(target.values, weights)
    targets, precision = platt._soft_targets(target.values, counts).T, platt._prior_precision(counts)

    def loss(point):
        logs = np.log(softmax(point[-1] * np.log(scores + sigmoid.smoothing) + point[:-1], axis=1))
        away = point - [0, 0, 0, 0, 1]
        return -(weights @ (targets * logs).sum(axis=1)) + away @ precision @ away / 2

    assert [*sigmoid.biases, sigmoid.slope] == pytest.approx(minimize(loss, np.ones(5)).x, abs=5e-3)


def test_the_floors_are_the_venn_abers_upper_estimates():
    rng = np.random.default_rng(3)
    bands = rng.integers(0, len(calibration.BAND_EDGES) + 1, 400)
    hits = rng.random(400) < (bands / bands.max()) ** 4
    found = calibration._upper_estimates(bands, np.ones(400), hits.astype(float))
    for band, estimate in enumerate(found):
        with_one_more = IsotonicRegression().fit([*bands, band], [*hits, 1])
        assert estimate == pytest.approx(with_one_more.predict([band])[0])


@pytest.mark.parametrize(("rows", "clears"), [(600, False), (6000, True)])
def test_at_1000_to_1_it_takes_a_thousand_clean_rows_to_clear_anyone(rows, clears):
    labels = np.arange(rows) % 2
    fitted = Calibration.fit(two_columns(labels.astype(float)), Target(labels, 2))
    policy = make_policy({"well": 1, "ill": 1}, [Cost("ill", "well", 1000)])
    assert (policy.decide(fitted.apply(np.eye(2)), NO_ROWS).chosen[0] == 0) == clears


def test_copies_of_a_row_are_no_more_evidence_than_the_row():
    labels = np.arange(6000) % 2
    scores = two_columns(labels.astype(float))
    alone, copied = (Target(labels, 2, groups=groups) for groups in (None, np.arange(6000) % 600))
    least = [Calibration.fit(scores, target).surest()[0, 1] for target in (alone, copied)]
    assert least == pytest.approx([1 / 3000, 1 / 300], rel=0.05)


def test_a_few_large_groups_are_worth_many_rows_unless_their_rows_err_together():
    scores, target, truth = timid_scores(3000, 2, 0)
    sites = Calibration.fit(scores, Target(target.values, 2, groups=np.arange(3000) % 5))
    assert np.abs(sites.apply(scores) - truth).mean() < 0.03  # 0.17 if each site were one row
    rows = np.arange(3000) % 30
    copies = Calibration.fit(scores[rows], Target(target.values[rows], 2, groups=rows))
    once = Calibration.fit(scores[:30], target.take(np.arange(30)))
    assert copies.apply(scores) == pytest.approx(once.apply(scores), abs=0.01)


def test_a_tail_that_the_sigmoid_would_miss_is_caught():
    """One in 250 of the safest-looking cases is ill, whatever the score says."""
    rng = np.random.default_rng(4)
    logits = rng.normal(-2, 5, 20_000)
    labels = (rng.random(20_000) < np.maximum(expit(3 * logits), 0.004)).astype(int)
    fitted = Calibration.fit(two_columns(expit(logits)), Target(labels, 2))
    assert fitted.sigmoid.apply(np.eye(2))[0, 1] < 0.001 < fitted.surest()[0, 1]


def test_a_higher_score_always_gets_a_higher_probability():
    fitted = Calibration.fit(*timid_scores(500, 2, 5)[:2])
    assert (np.diff(fitted.apply(two_columns(np.linspace(0, 1, 2001)))[:, 1]) > 0).all()


def test_useless_scores_give_the_shares_of_the_classes():
    rng = np.random.default_rng(6)
    labels = rng.choice(3, 3000, p=[0.8, 0.15, 0.05])
    fitted = Calibration.fit(rng.dirichlet(np.ones(3), 3000), Target(labels, 3))
    assert fitted.apply(rng.dirichlet(np.ones(3), 50)) == pytest.approx(
        np.tile([0.8, 0.15, 0.05], (50, 1)), abs=0.05
    )


def test_tiny_probabilities_of_a_rare_class_stay_apart():
    rng = np.random.default_rng(7)
    truth = expit(rng.normal(-8, 2, 300_000))
    fitted = Calibration.fit(two_columns(truth), Target((rng.random(len(truth)) < truth).astype(int), 2))
    assert fitted.apply(two_columns(np.array([3e-4, 1e-2])))[:, 1] == pytest.approx([3e-4, 1e-2], rel=0.5)


@pytest.mark.parametrize("scored", [0, 3])
def test_with_hardly_any_scores_the_learner_is_believed_but_never_sure(scored):
    scores = np.full((9, 3), np.nan)
    scores[:scored] = 1 / 3
    surest = Calibration.fit(scores, Target(np.arange(9) // 3, 3)).surest()
    assert (surest.argmax(axis=1) == [0, 1, 2]).all()
    assert surest.min() > 0.001


def test_a_row_gets_the_same_bits_in_any_batch():
    scores, target, _ = timid_scores(200, 12, 8)
    fitted = Calibration.fit(scores, target)
    alone = np.vstack([fitted.apply(row[None]) for row in scores])
    assert np.array_equal(fitted.apply(np.asfortranarray(scores)), alone)
