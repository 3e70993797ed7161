"""The work of `Model.evaluate` and of its command."""

from typing import Any

from weald.core.feedback import LOGGED, Feedback
from weald.decision.policy import Policy
from weald.io import ReadOptions
from weald.pipeline.dependence.messages import why_uncertified
from weald.pipeline.fit_result import FitResult
from weald.pipeline.labelled_rows import LabelReader
from weald.pipeline.new_data_evaluation import FreshEvaluation, evaluate_new
from weald.pipeline.options import EvaluateOptions
from weald.pipeline.overrides import overridden, promise_to_test
from weald.pipeline.prediction import open_rows


def run_evaluate(
    model: FitResult, data: Any, options: EvaluateOptions, reading: ReadOptions, feedback: Feedback = LOGGED
) -> tuple[FreshEvaluation, Policy | None]:
    """The evaluation, and the policy that it is of."""
    promise = promise_to_test(model.fitted, model.overview, options)
    fitted, executor = overridden(model.fitted, model.overview, options), options.thread_pool()
    with feedback.stage("Scoring", False):
        rows = open_rows(model, data, reading, options, executor, labelled=True, by=options.by)
        label_reader = LabelReader(
            model.schema, model.evaluation.scheme, fitted.policy, options.strict, reading
        )
        evaluation, policy = evaluate_new(
            fitted, model.fingerprint, rows, label_reader, promise, executor, why_uncertified(model.notes)
        )
    feedback.notes(evaluation.notes)
    return evaluation, policy
