"""The one screen that says what was read, what to do, and how well that works."""

from collections import defaultdict
from collections.abc import Sequence

from weald.core.text import counted
from weald.core.wording import amount, listing, percent
from weald.decision.policy import UNSTATED_COST, Band, Policy
from weald.evaluation.figures import Evaluation
from weald.learners.trees import FittedTrees
from weald.report.layout import paragraph, sections
from weald.report.overview import Overview
from weald.report.scores import scores_text
from weald.tables import Note

_MOST_COSTS = 6


def fit_summary(
    overview: Overview,
    columns: Sequence[str],
    trees: FittedTrees,
    policy: Policy | None,
    evaluation: Evaluation,
    notes: Sequence[Note],
) -> str:
    lines = [
        *paragraph("Read", _what_was_read(overview, columns)),
        *paragraph("Target", _target(overview, policy)),
        *paragraph("Model", learner_text(trees) + "."),
        *_decision_lines(policy),
        *_cautions(notes),
    ]
    return sections(lines, [scores_text(evaluation, policy)])


def evaluation_summary(evaluation: Evaluation, target: str, policy: Policy | None) -> str:
    about = (
        f"{target}; {policy.positive} is the positive class." if policy and policy.positive else f"{target}."
    )
    lines = [*paragraph("Target", about), *_decision_lines(policy), *_cautions(evaluation.notes)]
    return sections(lines, [scores_text(evaluation, policy)])


def learner_text(trees: FittedTrees) -> str:
    if trees.kind == "tree":
        leaves = sum(node.left is None for node in trees.nodes())
        return f"One tree, with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
    name = f"A {'forest' if trees.kind == 'forest' else 'bag'} of {counted(trees.n_trees, 'tree')}"
    return f"{name}, with at least {counted(trees.leaf_size, 'row')} in each leaf"


def rule_text(policy: Policy) -> str:
    bands = policy.bands()
    if not bands:
        likeliest = "Decide on the most probable class."
        return likeliest if policy.counts_mistakes else "Make the decision with the least expected loss."
    if len(bands) == 1:
        return f"Decide {bands[0].decision} for everyone: at these costs nothing else is ever better."
    top, *middle, bottom = reversed(bands)
    clauses = [
        f"Decide {top.decision} when the chance of {policy.positive} is above {_threshold(top)}",
        *(f"{band.decision} when it is above {_threshold(band)}" for band in middle),
        f"otherwise {bottom.decision}.",
    ]
    return "; ".join(clauses)


def _threshold(band: Band) -> str:
    return f"{100 * band.low:.3g}%" if 1e-6 <= band.low <= 0.99 else percent(band.low)


def _what_was_read(overview: Overview, columns: Sequence[str]) -> str:
    text = (
        f"{counted(overview.rows, 'row')} and {counted(len(columns), 'input column')} from {overview.source}."
    )
    by_reason = defaultdict(list)
    for column, reason in overview.left_out.items():
        by_reason[reason].append(column)
    left_out = [f"{listing(names, most=3)} ({reason})" for reason, names in by_reason.items()]
    if overview.rows_without_target:
        left_out.append(f"{counted(overview.rows_without_target, 'row')} with no {overview.target}")
    return f"{text} Left out: {'; '.join(left_out)}." if left_out else text


def _target(overview: Overview, policy: Policy | None) -> str:
    name, counts, reason = overview.target, overview.class_counts, overview.task_reason
    if policy is None:
        return f"{name} is a number, as {reason}." if reason else f"{name} is a number."
    if policy.positive is not None:
        negative, positive = sorted(policy.classes, key=lambda label: label == policy.positive)
        sizes = counted(counts[positive], "row"), f"{counts[negative]:,}"
        return f"{name} has 2 classes: {positive} (positive, {sizes[0]}) and {negative} ({sizes[1]})."
    rarest, commonest = min(counts.values()), max(counts.values())
    size = counted(rarest, "row") if rarest == commonest else f"{rarest:,} to {commonest:,} rows"
    advice = " If it is a quantity, use --task regress." if reason else ""
    return f"{name} has {len(counts):,} classes, of {size} each: {listing(policy.classes, most=5)}.{advice}"


def _decision_lines(policy: Policy | None) -> list[str]:
    return [] if policy is None else paragraph("Costs", _costs(policy)) + paragraph("Rule", rule_text(policy))


def _costs(policy: Policy) -> str:
    if policy.counts_mistakes:
        return "Every mistake costs 1. If some are worse, say so with --cost."
    stated, unstated = [], 0
    for decision, column in zip(policy.decisions, zip(*policy.costs, strict=True), strict=True):
        if decision in policy.actions and len(set(column)) == 1:
            stated.append(f"{decision} always costs {amount(column[0])}")
            continue
        for truth, cost in zip(policy.classes, column, strict=True):
            if decision in policy.actions or cost != (0 if decision == truth else UNSTATED_COST):
                stated.append(f"{decision} when the truth is {truth} costs {amount(cost)}")
            else:
                unstated += decision != truth
    if len(stated) > _MOST_COSTS:
        stated[_MOST_COSTS - 1 :] = [f"--json has {len(stated) - _MOST_COSTS + 1:,} more stated costs"]
    rest = [f"{'the' if unstated == 1 else 'any'} other mistake costs 1"] if unstated else []
    return f"Deciding {'; '.join(stated + rest)}."


def _cautions(notes: Sequence[Note]) -> list[str]:
    """The warnings are shown in full elsewhere, but the scores must not travel without a word of them."""
    leaks = [note.column for note in notes if note.kind == "leak" and note.column]
    others = [note for note in notes if note.warning and note.kind not in ("leak", "training-rows")]
    sentences = [note.message for note in notes if note.kind == "training-rows"]
    if leaks:
        sentences.append(f"{listing(leaks)} may give the answer away. If so, the scores below are too good.")
    if others:
        columns = list(dict.fromkeys(note.column for note in others if note.column))
        about = f" about {listing(columns, most=3)}" if columns else ""
        warnings = "warning" if len(others) == 1 else counted(len(others), "warning")
        sentences.append(f"See the {warnings}{about}.")
    return paragraph("Caution", " ".join(sentences))
