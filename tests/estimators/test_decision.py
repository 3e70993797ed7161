import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.workflow.samples import churn_table
from weald import DecisionClassifier, ForestClassifier, WealdError

X, Y = make_classification(6000, 8, n_informative=4, n_redundant=4, class_sep=1.5, flip_y=0, random_state=0)
TRAIN, TEST = (X[:3000], Y[:3000]), (X[3000:], Y[3000:])


def expected_failures(estimator):
    reason = "weights say how much a row counts, and copies of a row are no more evidence than the row"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [DecisionClassifier(ForestClassifier(50)), DecisionClassifier(GaussianNB(), cv=2)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_folds_given_as_masks_learn_only_from_their_own_rows():
    X, y = TRAIN
    odd = np.arange(len(y)) % 2 == 1
    masks = [(odd, ~odd), (~odd, odd)]
    by_mask, by_number = (
        DecisionClassifier(GaussianNB(), cv=cv).fit(X, y).predict_proba(X)
        for cv in (masks, [tuple(map(np.flatnonzero, split)) for split in masks])
    )
    assert np.array_equal(by_mask, by_number)


def test_an_overconfident_classifier_is_calibrated():
    raw, calibrated = GaussianNB().fit(*TRAIN), DecisionClassifier(GaussianNB(), random_state=0).fit(*TRAIN)
    losses = [log_loss(TEST[1], model.predict_proba(TEST[0])) for model in (raw, calibrated)]
    assert losses[1] < 0.95 * losses[0]


def test_a_promise_is_kept_on_new_rows():
    model = DecisionClassifier(max_error="2%", random_state=0).fit(*TRAIN)
    decisions = model.decide(TEST[0])
    handled = np.not_equal(decisions, None)
    assert model.certificate_.certified
    assert 0.5 < handled.mean() < 1
    assert (decisions[handled] != TEST[1][handled]).mean() <= 0.02
    assert set(model.predict(TEST[0])) == {0, 1}


def test_costs_go_by_name_and_actions_only_into_decide():
    table = churn_table(600)
    frame, labels = table.drop("customer_id", "churn").to_pandas(), table["churn"].to_numpy()
    costs = {"Yes": {"No": 5, "call": 0.6}, "No": {"call": 0.6}}
    model = DecisionClassifier(costs=costs, action="call", random_state=0).fit(frame, labels)
    chance = model.predict_proba(frame)[:, 1]
    assert np.array_equal(model.predict(frame) == "Yes", chance > 1 / 6)
    assert np.array_equal(model.decide(frame) == "call", (chance > 0.12) & (chance < 0.4))
    assert model.expected_loss(frame).max() == pytest.approx(0.6)
    assert model.feature_names_in_.tolist() == list(frame)


@pytest.mark.parametrize("labels", [TRAIN[1], TRAIN[1].astype(float), TRAIN[1].astype(bool)])
def test_a_cost_may_name_a_class_of_any_type(labels):
    well, ill = np.unique(labels).tolist()
    model = DecisionClassifier(RidgeClassifier(), costs={ill: {well: 9}}).fit(TRAIN[0], labels)
    assert np.array_equal(model.predict(TEST[0]) == ill, model.predict_proba(TEST[0])[:, 1] > 0.1)


def test_a_frozen_estimator_is_not_refitted():
    fitted = LogisticRegression().fit(*TRAIN)
    model = DecisionClassifier(FrozenEstimator(fitted), min_handled=0.8).fit(*TEST)
    assert model.estimator_.estimator is fitted
    assert np.not_equal(model.decide(TRAIN[0]), None).mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_copies_cannot_vouch_for_each_other(cv):
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.normal(size=(300, 5)), (3, 1)), np.tile(rng.integers(2, size=300), 3)
    model = DecisionClassifier(KNeighborsClassifier(1), cv=cv, random_state=0).fit(rows, labels)
    assert model.predict_proba(rng.normal(size=(50, 5))).max() < 0.65


def test_documents_reach_a_pipeline_as_they_are():
    documents = [f"{'win cash' if n % 2 else 'see you'} word{n % 90}" for n in range(200)]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    model = DecisionClassifier(pipeline, cv=KFold(3)).fit(documents, np.arange(200) % 2)
    assert model.decide(["cash now", "see"]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("settings", "keywords", "message"),
    [
        ({"max_error": 0.05}, {"sample_weight": np.ones(3000)}, "weighted rows"),
        ({"costs": {2: {0: 5}}}, {}, "classes are 0 and 1"),
        ({"costs": [[0, 1], [5, 0]]}, {}, "by name"),
        ({"estimator": KNeighborsClassifier()}, {"sample_weight": np.ones(3000)}, "no sample_weight"),
        ({"estimator": "forest"}, {}, "scikit-learn classifier"),
        ({"cv": 1}, {}, "at least 2"),
    ],
)
def test_bad_arguments_are_named(settings, keywords, message):
    with pytest.raises(WealdError, match=message):
        DecisionClassifier(**settings).fit(*TRAIN, **keywords)
