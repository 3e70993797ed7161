"""Curves on Matplotlib axes, for the report and for users' own figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.formatting import listing
from weald.core.text import quoted, shortened
from weald.evaluation.results import Curve, Estimate, Evaluation
from weald.report import axes as style
from weald.report.axes import brief, from_zero, in_brief, in_doublings, in_percent, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NAME = 24
_MOST_POINTS = 1_500


@dataclass(frozen=True)
class Plots:
    """One method for each curve of an evaluation. `max_error` and `min_handled` are marked as the target."""

    evaluation: Evaluation
    target: str
    max_error: float | None = None
    min_handled: float | None = None

    def plot(self, name: str, axes: Axes | None) -> Axes:
        """For a user: on new axes if none are given, and with a legend."""
        if name not in self.evaluation.curves:
            curves = listing(list(self.evaluation.curves))
            raise WealdError(f"There is no curve {quoted(str(name))} here. The curves are {curves}.")
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.subplots()[1]
        self.draw(name, axes)
        axes.legend(frameon=False)
        return axes

    def draw(self, name: str, axes: Axes) -> None:
        getattr(self, name)(axes, self.evaluation.curves[name])

    def roc(self, axes: Axes, curve: Curve) -> None:
        axes.plot(curve["false_alarms"], curve["sensitivity"], label="The model", **style.LINE)
        axes.plot([0, 1], [0, 1], label="Guessing", **style.REFERENCE)
        if rule := self._rule("specificity", "sensitivity"):
            axes.plot(1 - rule[0], rule[1], label="This rule", **style.MARK)
        _shares(axes, "Other cases flagged (1 - specificity)", "Cases caught (sensitivity)")

    def precision_recall(self, axes: Axes, curve: Curve) -> None:
        axes.plot(curve["recall"], curve["precision"], label="The model", **style.LINE)
        axes.axhline(curve["precision"][-1], label="Guessing", **style.REFERENCE)
        if rule := self._rule("sensitivity", "precision"):
            axes.plot(*rule, label="This rule", **style.MARK)
        _shares(axes, "Cases caught (recall)", "Flags that are right (precision)")

    def calibration(self, axes: Axes, curve: Curve) -> None:
        axes.vlines(curve["predicted"], curve["low"], curve["high"], **style.WHISKERS)
        axes.plot(curve["predicted"], curve["observed"], label="The model", **style.DOTTED)
        axes.plot([0, 1], [0, 1], label="Perfect", **style.REFERENCE)
        named = shortened(self.evaluation.positive or "the likeliest class", _LONGEST_NAME)
        _shares(axes, f"Stated chance of {named}", "How often it came true")

    def error_reject(self, axes: Axes, curve: Curve) -> None:
        axes.plot(curve["handled"], curve["error"], label="The model", **style.LINE)
        metrics, errors = self.evaluation.metrics, [*curve["error"], self.max_error or 0]
        if self.max_error is not None:
            axes.axhline(self.max_error, label="Target", **style.GOAL)
        if self.min_handled is not None:
            axes.axvline(self.min_handled, **style.GOAL)
        if "error" in metrics:
            errors.append(metrics["error"].value)
            axes.plot(metrics["handled"].value, errors[-1], label="This rule", **style.MARK)
        axes.set_xlim(0, 1)
        from_zero(axes, errors)
        in_percent(axes.xaxis, axes.yaxis)
        label(axes, "Cases handled, the surest first", "Wrong among those handled")

    def costs(self, axes: Axes, curve: Curve) -> None:
        factors = curve["factor"]
        loss, unchanged, baseline = (1000 * np.array(curve[key]) for key in ("loss", "unchanged", "baseline"))
        axes.plot(factors, loss, label="Rule reset", **style.LINE)
        axes.plot(factors, unchanged, label="Today's rule", color=style.AMBER, lw=1.5, ls="-.")
        axes.plot(factors, baseline, label="No model", **style.REFERENCE)
        axes.plot(1, loss[len(loss) // 2], **style.MARK)
        in_doublings(axes, factors[::2], [brief(float(f"{cost:.3g}")) for cost in curve["miss_cost"][::2]])
        from_zero(axes, [*loss, *baseline])
        in_brief(axes.yaxis)
        missed = shortened(self.evaluation.positive or "", _LONGEST_NAME)
        label(axes, f"Cost of missing a case of {missed}", "Cost per 1,000 cases")

    def predicted_actual(self, axes: Axes, curve: Curve) -> None:
        x, name = curve["predicted"], shortened(self.target, _LONGEST_NAME)
        axes.plot(x, curve["actual"], label="Average", **style.DOTTED)
        axes.fill_between(x, curve["low"], curve["high"], label="Middle 80%", **style.BAND)
        axes.plot([x[0], x[-1]], [x[0], x[-1]], label="Perfect", **style.REFERENCE)
        in_brief(axes.xaxis, axes.yaxis)
        label(axes, f"Predicted {name}", f"Actual {name}")

    def coverage(self, axes: Axes, curve: Curve) -> None:
        intended = self.evaluation.interval or 0
        axes.vlines(curve["predicted"], curve["low"], curve["high"], **style.WHISKERS)
        axes.plot(curve["predicted"], curve["coverage"], label="Measured", **style.DOTTED)
        axes.axhline(intended, label="Intended", **style.GOAL)
        axes.set_ylim(max(0, min(0.6, intended, *curve["low"]) - 0.1), 1)
        in_brief(axes.xaxis)
        in_percent(axes.yaxis)
        label(axes, f"Predicted {shortened(self.target, _LONGEST_NAME)}", "Truth within its range")

    def _rule(self, *keys: str) -> list[float]:
        """Only a rule that gives every case one of two classes lies on the curves."""
        metrics, confusion = self.evaluation.metrics, self.evaluation.confusion
        is_plain = confusion and len(confusion.decisions) == 2 and "handled" not in metrics
        return [metrics[key].value for key in keys] if is_plain and set(keys) <= metrics.keys() else []


def by_size(
    axes: Axes, sizes: Sequence[int], scores: Sequence[Estimate], titles: tuple[str, str], chosen: int = 0
) -> None:
    """A score and its range against a rising number of rows or columns."""
    values, lows, highs = np.transpose([(score.value, score.low, score.high) for score in scores])
    axes.plot(sizes, values, label="Measured", **style.DOTTED)
    axes.fill_between(sizes, lows, highs, label="95% range", **style.BAND)
    if chosen:
        axes.axvline(chosen, label="Chosen", **style.GOAL)
    in_doublings(axes, sizes, [brief(size) for size in sizes])
    from_zero(axes, [*lows, *highs])
    in_brief(axes.yaxis)
    label(axes, *titles)


def scatter_groups(axes: Axes, points: Floats, groups: Ints) -> None:
    """Each group is numbered at its centre, so that colour is not all that tells them apart."""
    rows, is_flat = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS], points.shape[1] < 2
    points, groups = points[rows], groups[rows]
    for number in np.unique(groups).tolist():
        own, colour = points[groups == number], style.COLOURS[(number - 1) % len(style.COLOURS)]
        x, y = own[:, 0], np.full(len(own), number) if is_flat else own[:, 1]
        axes.plot(x, y, "o", color=colour, ms=3, mew=0, alpha=0.55)
        badge = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour}
        axes.text(float(np.median(x)), float(np.median(y)), str(number), ha="center", va="center", bbox=badge)
    in_brief(axes.xaxis, axes.yaxis)
    label(axes, "First principal component", "Group" if is_flat else "Second principal component")


def _shares(axes: Axes, x: str, y: str) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1))
    in_percent(axes.xaxis, axes.yaxis)
    label(axes, x, y)
