"""What the model leans on: its columns, which way each one pushes, and a small tree that imitates it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from weald.core.formatting import listing, percent
from weald.core.text import counted, shortened
from weald.explain.results import PartialDependence, Surrogate, SurrogateNode
from weald.report.html.blocks import Block, Driver, Drivers, Text, Tone, TreeDiagramNode
from weald.report.html.facts import Facts
from weald.report.html.phrases import Style, named, roughly

COLUMNS_SHOWN = 10
_LONGEST_CONDITION = 180
_STEADY = 0.8  # of a trace's whole range, that its two ends must span for it to have a direction
_SLIGHT = 0.05  # of the widest trace
_POOR_AGREEMENT = 0.7
_POOR_GAIN = 0.25  # of the cases that one decision for everyone does not match


def columns_that_matter(facts: Facts) -> list[Block]:
    ranked = [(name, share) for name, share in facts.importances.items() if share > 0]
    if not ranked:
        return [*facts.selection]
    shown, effects = ranked[:COLUMNS_SHOWN], facts.effects
    widest = max((effect.spread for effect in effects.values()), default=0) or 1.0
    style = _whole_percent if facts.policy else partial(roughly, scale=widest)
    drivers = []
    for name, share in shown:
        driver = Driver(shortened(name), share / shown[0][1], percent(share))
        if effect := effects.get(name):
            text = _direction(effect, style) if effect.words or effect.spread > _SLIGHT * widest else ""
            if text and facts.policy and facts.policy.positive is None:
                text = f"for {named(str(effect.about))}, {text}"
            text = text[0].upper() + text[1:] if text else "Little effect on its own"
            driver = replace(driver, effect=text, trace=_trace(effect, widest), ordered=effect.ordered)
        drivers.append(driver)
    header = ["Column", "Share of importance", *([_effect_title(facts)] if effects else [])]
    table = Drivers(header, drivers)
    return [Text(_leaning(facts, ranked)), table, Text(_footnote(facts, ranked), "small"), *facts.selection]


def _trace(effect: PartialDependence, widest: float) -> list[float]:
    """All on one scale, so that a slight effect looks slight. A line is centred."""
    heights = (np.array(effect.predictions) - min(effect.predictions)) / widest
    return [] if effect.words else (heights + effect.ordered * (1 - heights.max()) / 2).round(3).tolist()


def _leaning(facts: Facts, ranked: list[tuple[str, float]]) -> str:
    text = f"The model leans most on {listing([named(name) for name, _ in ranked[:3]])}."
    if not facts.evaluation.beats_luck:
        text += " But it did not clearly beat using no columns, so this ranking may be noise."
    return text


def _footnote(facts: Facts, ranked: list[tuple[str, float]]) -> str:
    rest = [share for _, share in ranked[COLUMNS_SHOWN:]]
    text = (
        f"Not shown: {counted(len(rest), 'more column')}, with {percent(sum(rest))} of the importance. "
        if rest
        else ""
    )
    if facts.effects:
        text += "An effect is the average prediction when that column alone is changed. "
    return text + "This is what the model leans on, not what causes what."


def _effect_title(facts: Facts) -> str:
    if facts.policy is None:
        return "Effect on the prediction"
    positive = facts.policy.positive
    return (
        "Effect on the class that it moves most"
        if positive is None
        else f"Effect on the chance of {named(positive)}"
    )


def _whole_percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 <= share <= 0.99 else percent(share)


def _direction(effect: PartialDependence, style: Style) -> str:
    heights = np.array(effect.predictions)
    places = [f"at {shortened(one)}" if effect.ordered else f"for {named(one)}" for one in effect.values]
    points = [f"{style(height)} {place}" for height, place in zip(effect.predictions, places, strict=True)]
    if effect.words:
        return f"by the words it holds: {', '.join(points[at] for at in np.argsort(-heights))}"
    if style(heights.max()) == style(heights.min()):
        return (
            ""
            if effect.blank is None
            else f"{style(effect.blank)} when blank, and otherwise {style(heights[0])}"
        )
    if effect.ordered and abs(rise := heights[-1] - heights[0]) >= _STEADY * np.ptp(heights):
        text = f"{'higher' if rise > 0 else 'lower'} as this rises: {points[0]}, {points[-1]}"
    else:
        text = f"from {points[heights.argmin()]} to {points[heights.argmax()]}"
    return text if effect.blank is None else f"{text}; {style(effect.blank)} when blank"


def small_tree(facts: Facts) -> list[Block]:
    surrogate = facts.surrogate
    if surrogate is None or not surrogate.root.children:
        return []
    tones: dict[str | float | None, Tone] = {None: "aside"}
    if facts.policy and facts.policy.positive:
        tones |= {facts.policy.positive: "main", **dict.fromkeys(facts.policy.actions, "second")}
    scale = 1 if facts.policy else 10 * facts.evaluation.metrics["mae"].value
    return [Text(_agreement(surrogate, facts.policy is not None)), _diagram(surrogate.root, tones, scale)]


def _agreement(surrogate: Surrogate, decides: bool) -> str:
    rows = f"{counted(surrogate.rows, 'case')} that were not used to draw it"
    if decides:
        text = (
            f"This tree makes the same decision as the model in {percent(surrogate.agreement)} of {rows}. "
            f"One decision for everyone would match {percent(surrogate.floor)}."
        )
    else:
        followed = percent(max(0, surrogate.agreement))
        text = f"This tree follows {followed} of the variation in the model's predictions, on {rows}."
    gain = surrogate.agreement - surrogate.floor
    if surrogate.agreement < _POOR_AGREEMENT or gain <= _POOR_GAIN * (1 - surrogate.floor):
        return f"No small tree does this model justice, so take this one as a rough sketch. {text}"
    return f"{text} Use it to explain the model, and the model itself to decide."


def _diagram(node: SurrogateNode, tones: Mapping[str | float | None, Tone], scale: float) -> TreeDiagramNode:
    condition, outcome = shortened(node.condition, _LONGEST_CONDITION), node.outcome
    if node.children:
        return TreeDiagramNode(condition, [_diagram(child, tones, scale) for child in node.children])
    label = roughly(outcome, scale) if isinstance(outcome, float) else shortened(outcome or "Refer", 40)
    return TreeDiagramNode(
        condition, (), label, f"{_whole_percent(node.share)} of cases", tones.get(outcome, "plain")
    )
