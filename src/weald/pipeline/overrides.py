"""Using a saved model with other costs, another reject rule or another interval. Nothing is refitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from weald.core.errors import WealdError
from weald.core.notes import NoteKind
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.decision.costs import Cost, make_policy
from weald.decision.policy import Policy
from weald.decision.reject_spec import RejectSpec, RiskTarget
from weald.decision.rejection import with_stated_rule
from weald.pipeline.diagnostics import too_little_evidence
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.options import NewRowOptions, PromiseOptions
from weald.pipeline.overview import Overview
from weald.tables import Note
from weald.trees.gpu.devices import checked_device, uses_cuda


def overridden(fitted: FittedPipeline, overview: Overview, options: NewRowOptions) -> FittedPipeline:
    """New costs replace all the saved ones, and a new rule the saved one. Either voids a certificate."""
    stated, actions, reject_spec, interval = (
        options.costs,
        options.action,
        options.reject_spec,
        options.interval,
    )
    stage, target = fitted.decision, quoted(overview.target)
    if stage is None:
        if stated or actions or reject_spec:
            raise WealdError(f"Costs and referring cases are for classes, and {target} is a number.")
        assert fitted.intervals is not None
        coverage = interval or fitted.intervals.coverage
        return replace(fitted, intervals=replace(fitted.intervals, coverage=coverage))
    if interval is not None:
        raise WealdError(f"{Opt('interval')} is for a numeric target, and {target} is a set of classes.")
    policy = stage.policy
    if stated or actions:
        policy = _with_costs(policy, overview, stated, actions)
    if reject_spec:
        policy = with_stated_rule(replace(policy, min_p_correct=None), reject_spec)
    return replace(fitted, decision=stage.with_policy(policy))


def on_device(fitted: FittedPipeline, device: str, dask: Any = None) -> FittedPipeline:
    """The same pipeline, with its trees walked on `device`."""
    checked_device(device, dask)
    if (moved := fitted.learner.on_cuda()) is not None:
        return replace(fitted, learner=moved) if uses_cuda(device) else fitted
    if device == "cuda":
        raise WealdError(
            "Only a forest, bagged trees or a tree runs on the device cuda, and this model's learner is "
            f"{quoted(fitted.learner.kind)}. Use the device cpu."
        )
    return fitted


def rule_notes(saved: FittedPipeline, used: FittedPipeline) -> list[Note]:
    """What someone who acts on the decisions should know of the rule that made them."""
    if used.policy == saved.policy:
        if saved.certificate is None or saved.certificate.certified:
            return []
        message = f"The reject threshold is an estimate: {saved.certificate.promise} is not certified."
        return [Note(NoteKind.NOT_CERTIFIED, message, warning=True)]
    notes = list(too_little_evidence(used.decision))
    if saved.certificate is not None and saved.certificate.certified:
        message = "The model's certificate is for its own costs and reject rule, and does not cover these."
        notes.append(Note(NoteKind.CERTIFICATE_VOID, message, warning=True))
    if used.policy is not None and used.policy.min_p_correct:
        message = (
            "The threshold for referring was set under the model's own costs, so these may refer a very "
            f"different share of cases. Fit again with them, or give {Opt('reject_cost')} or "
            f"{Opt('min_probability')}."
        )
        notes.append(Note(NoteKind.STALE_THRESHOLD, message, warning=True))
    return notes


def promise_to_test(saved: FittedPipeline, overview: Overview, options: PromiseOptions) -> RiskTarget | None:
    """With a `max_error`, a new promise. Otherwise the model's own, with any other share or confidence."""
    own = saved.certificate.promise if saved.certificate else None
    if not (given := options.promised()):
        return own
    if saved.policy is None:
        raise WealdError(f"A promise is for classes, and {quoted(overview.target)} is a number.")
    if "max_error" not in given:
        if own is None:
            raise WealdError(f"This model makes no promise. State the one to test with {Opt('max_error')}.")
        given = vars(own) | given
    return RejectSpec.stated(**given).risk_target


def _with_costs(policy: Policy, overview: Overview, costs: Sequence[Cost], actions: Sequence[str]) -> Policy:
    """A saved action needs no declaring again, and stays on offer if the new costs name it."""
    named = {cost.decision.casefold() for cost in costs}
    kept = [action for action in policy.actions if action.casefold() in named]
    new = make_policy(overview.class_counts, costs, [*kept, *actions], policy.positive)
    return replace(policy, actions=new.actions, costs=new.costs)
