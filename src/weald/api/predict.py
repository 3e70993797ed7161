"""Using a fitted model on new rows: the work of `Model.predict`, `Model.evaluate` and their commands."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from weald.api.partitioned import predicts_partitions
from weald.core.feedback import LOGGED, Feedback
from weald.core.notes import Note
from weald.decision.policy import Policy
from weald.distributed.connection import connect
from weald.explain.reasons import Reasons
from weald.io import ReadOptions
from weald.pipeline.fit_result import FitResult
from weald.pipeline.labelled_rows import LabelReader
from weald.pipeline.new_data_evaluation import FreshEvaluation, evaluate_new
from weald.pipeline.options import EvaluateOptions, PredictOptions
from weald.pipeline.overrides import on_device, overridden, promise_to_test, rule_notes
from weald.pipeline.prediction import DecisionCounts, decision_frames, open_rows


def run_predict(
    model: FitResult,
    data: Any,
    options: PredictOptions,
    reading: ReadOptions,
    write: Callable[[Iterable[pl.DataFrame]], object],
    feedback: Feedback = LOGGED,
    folder: str | None = None,
) -> tuple[DecisionCounts, list[Note]]:
    """The decisions stream to `write`, in order. With Dask and a `folder`, the workers write them there."""
    fitted = on_device(overridden(model.fitted, model.overview, options), options.device, options.dask)
    executor, reasons = options.thread_pool(), Reasons.asked_for(fitted, options.reasons)
    counts = DecisionCounts(has_decisions=fitted.policy is not None)
    if predicts_partitions(data, reading, options.dask):
        from weald.distributed.partitioned.prediction import PartitionPredictor

        # A client cannot be sent to its own workers.
        predictor = PartitionPredictor(
            replace(model, fitted=fitted), reading, replace(options, dask=None), reasons
        )
        with (
            connect(options.dask, executor.workers) as cluster,
            feedback.stage("Predicting", True) as progress,
        ):
            if folder is None:
                decisions, notes = predictor.gather(data, cluster)
                write(counts.watch([decisions]))
            else:
                counts, notes = predictor.write(data, folder, cluster, progress)
    else:
        with feedback.stage("Predicting", False):
            rows = open_rows(model, data, reading, options, executor)
            write(counts.watch(decision_frames(fitted, rows, executor, reasons)))
        notes = list(rows.notes)
    notes += rule_notes(model.fitted, fitted)
    feedback.notes(notes)
    return counts, notes


def run_evaluate(
    model: FitResult, data: Any, options: EvaluateOptions, reading: ReadOptions, feedback: Feedback = LOGGED
) -> tuple[FreshEvaluation, Policy | None]:
    """The evaluation, and the policy that it is of."""
    promise = promise_to_test(model.fitted, model.overview, options)
    fitted, executor = overridden(model.fitted, model.overview, options), options.thread_pool()
    with feedback.stage("Scoring", False):
        rows = open_rows(model, data, reading, options, executor, labelled=True)
        label_reader = LabelReader(model.schema, model.evaluation.scheme, fitted.policy, options.strict)
        evaluation, policy = evaluate_new(fitted, model.fingerprint, rows, label_reader, promise, executor)
    feedback.notes(evaluation.notes)
    return evaluation, policy
