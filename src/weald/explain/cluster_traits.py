"""What marks a group of rows out from the rest, in the user's columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.core.formatting import figure
from weald.core.matrix import FeatureMatrix
from weald.encoding.features import Feature
from weald.explain.results import Trait
from weald.learners.standardisation import Coded, Standardiser, variances
from weald.tables import Kind, Schema
from weald.tables.formatting import date_text

_MOST_TRAITS = 5
_WEAKEST = 0.3  # standard deviations
_DAY = 86_400


@dataclass(frozen=True, eq=False)
class ClusterDescriber:
    schema: Schema
    features: tuple[Feature, ...]
    matrix: FeatureMatrix
    standardiser: Standardiser
    coded: Coded

    def traits(self, inside: Bools) -> tuple[Trait, ...]:
        """The strongest first, one for each feature. Of a category, only a level that is commoner here."""
        if inside.all():
            return ()
        contrast = inside / inside.sum() - ~inside / (~inside).sum()
        differences, sources = (self.coded.T @ contrast) / self._deviations, self.standardiser.sources
        is_word = np.array([feature.meaning == "word" for feature in self.features])
        strengths = np.where((is_word | (self.matrix.levels > 0))[sources], differences, np.abs(differences))
        found: dict[int, Trait] = {}
        for place in np.argsort(-strengths, kind="stable").tolist():
            if strengths[place] < _WEAKEST or len(found) == _MOST_TRAITS:
                break
            if (source := int(sources[place])) not in found:
                what, here, elsewhere = self._told(place, inside)
                found[source] = Trait(
                    self.features[source].column, what, here, elsewhere, float(differences[place])
                )
        return tuple(found.values())

    @cached_property
    def _deviations(self) -> Floats:
        deviations = np.sqrt(variances(self.coded))
        return np.where(deviations > 1e-9, deviations, np.inf)

    def _told(self, place: int, inside: Bools) -> tuple[str, str, str]:
        source = int(self.standardiser.sources[place])
        feature, column = self.features[source], self.matrix.values[:, [source]]
        values = (column.toarray() if self.matrix.is_sparse else column)[:, 0]
        if place >= self.standardiser.width - len(self.standardiser.with_missing):
            return _shares(f"{feature.column} is blank", np.isnan(values), inside)
        if feature.levels:
            level = place - int(np.argmax(self.standardiser.sources == source))
            return _shares(f"{feature.column} is {feature.levels[level]}", values == level, inside)
        if feature.meaning in ("word", "flag"):
            return _shares(feature.condition(0.5, above=True), values > 0.5, inside)
        if self.schema[feature.column].kind is Kind.NUMBER and np.isin(values, (0, 1)).all():
            return _shares(f"{feature.column} is 1", values == 1, inside)
        sides = [side[~np.isnan(side)] for side in (values[inside], values[~inside])]
        here, elsewhere = (self._typical(feature, side) for side in sides)
        is_number = self.schema[feature.column].kind is Kind.NUMBER
        return f"{feature.column}, {'mean' if is_number else 'median'}", here, elsewhere

    def _typical(self, feature: Feature, values: Floats) -> str:
        if not len(values):
            return "blank"
        middle = float(np.quantile(values, 0.5, method="lower"))
        if feature.meaning == "step":
            return feature.labels[int(middle)]
        if self.schema[feature.column].kind is Kind.DATE:
            return date_text(middle // _DAY * _DAY)
        return figure(float((values / len(values)).sum()))


def _shares(what: str, holds: Bools, inside: Bools) -> tuple[str, str, str]:
    return what, f"{holds[inside].mean():.0%}", f"{holds[~inside].mean():.0%}"
