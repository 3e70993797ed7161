"""Costs by row reach every decision that is made about those rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from weald.core.target import NO_ROWS, RowData
from weald.core.tasks import INLINE
from weald.decision.costs import Cost, make_policy
from weald.io import ReadOptions
from weald.pipeline.options import FitOptions
from weald.pipeline.prediction import decision_frames
from weald.pipeline.preparation import prepare
from weald.pipeline.scoring import score
from weald.pipeline.training import train

TRUTH = np.random.default_rng(0).integers(2, size=200)
NOISE = pl.DataFrame({"x": np.random.default_rng(1).normal(size=200), "y": np.array(["a", "b"])[TRUTH]})
# Only a row's true class is free, whatever the chances. The inputs are noise, so nothing else can be right.
TELLING = RowData(np.repeat((1.0 - np.eye(2)[TRUTH])[:, None, :], 2, axis=1))


def job_for(**options):
    job = prepare(NOISE, FitOptions(target="y", learner="linear", **options), ReadOptions(), INLINE)
    return replace(job, target=replace(job.target, row_data=TELLING))


def test_each_row_is_decided_at_its_own_costs():
    policy = replace(make_policy({"good": 1, "bad": 1}), reject_cost=0.85)
    chances = np.tile([0.9, 0.1], (3, 1))
    made = policy.decide(chances, RowData(np.array([[[0, 1], [miss, 0]] for miss in (1, 8, 50)], float)))
    assert made.chosen.tolist() == [0, 0, 1]
    assert made.expected_loss == pytest.approx([0.1, 0.8, 0.9])
    assert made.rejected.tolist() == [False, False, True]
    assert made.p_correct == pytest.approx([0.9, 0.9, 0.1])


def test_the_same_costs_in_every_row_are_the_policys_own():
    policy = make_policy({"a": 1, "b": 1, "c": 1}, [Cost("a", "b", 4), Cost("c", "a", 2)])
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 50)
    by_row = policy.decide(chances, RowData(np.tile(policy.costs, (50, 1, 1))))
    fixed = policy.decide(chances, NO_ROWS)
    assert by_row.chosen.tolist() == fixed.chosen.tolist()
    assert by_row.expected_loss == pytest.approx(fixed.expected_loss)


def test_costs_for_other_rows_are_refused():
    with pytest.raises(ValueError, match="costs by row"):
        make_policy({"a": 1, "b": 1}).decide(np.eye(2), TELLING.take([0]))


def test_costs_follow_their_rows_into_the_folds_and_the_held_out_rows():
    result = train(job_for(max_error=0.2), INLINE)
    assert result.evaluation.metrics["accuracy"].value == 1
    assert (result.fitted.certificate.rows, result.fitted.certificate.errors) == (50, 0)
    assert result.fitted.certificate.certified


def test_costs_follow_new_rows_into_prediction_and_evaluation():
    unlabelled = NOISE.with_columns(y=pl.when(pl.col("x") > -1).then("y"))
    job = job_for(test=unlabelled)
    fitted = job.pipeline.fit(job.table, job.target, 0, INLINE)
    batches = [batch._replace(row_data=TELLING) for batch in job.test.batches]
    assert pl.concat(decision_frames(fitted, batches, INLINE))["decision"].to_list() == NOISE["y"].to_list()
    predictions = replace(job.test, batches=batches).predict(fitted, INLINE).predictions
    assert predictions.n_rows < len(TRUTH)
    assert score(predictions, fitted.policy, None).metrics["accuracy"].value == 1
