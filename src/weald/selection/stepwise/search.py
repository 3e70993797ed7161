"""Running a strategy, with a second try from any pair that it missed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from weald.core.arrays import Floats
from weald.core.progress import Progress, silent
from weald.selection.problem import Interrupted, SearchStep, Selection
from weald.selection.ranking import NO_ROOM
from weald.selection.stepwise.scorers.protocol import Subset
from weald.selection.stepwise.search_path import SearchPath, StoppingRule
from weald.selection.stepwise.strategies import GROWING, STRATEGIES, SubsetSpace

_MOST_PAIRS = 3


@dataclass(frozen=True)
class StepwiseSearch:
    direction: str
    stopping: StoppingRule
    find_pairs: Callable[[Floats], Sequence[tuple[int, int]]] | None = None  # given held-out predictions
    pair_margin: float = 0.0  # a pair must add this share to what the search without it gained

    def run(self, space: SubsetSpace, progress: Progress = silent) -> Selection:
        """Raises `Interrupted`, with the best set so far, on Ctrl-C."""
        path, opening = SearchPath(self.stopping, _never_falling(progress)), space.forced
        try:
            STRATEGIES[self.direction](space, path, opening)
            for _ in range(_MOST_PAIRS):
                if not (pair := self._missed_pair(space, path, opening)):
                    break
                # Starting again sheds the columns that won by chance while the pair was hidden.
                retry, wider = SearchPath(self.stopping, path.progress), _joined(opening, pair)
                if self.stopping.allows(len(space.forced)):
                    retry.record(space.step(space.forced))
                STRATEGIES[self.direction](space, retry, wider)
                if not self._is_gain(space, _best(retry), _best(path)):
                    break
                path, opening = retry, wider
        except KeyboardInterrupt:
            reason = "The search was interrupted, and this was the best set so far."
            raise Interrupted(path.selection(space.forced, reason)) from None
        progress(1.0)
        return path.selection(space.forced, self._reason(space, path, opening != space.forced))

    def _missed_pair(self, space: SubsetSpace, path: SearchPath, opening: Subset) -> Subset:
        if self.find_pairs is None or self.direction not in GROWING:
            return ()
        best = _best(path).columns
        outside = set(space.outside(best).tolist())
        if len(opening) + 2 > self.stopping.largest or len(outside) < 2:
            return ()
        # A pair with a column in the set was within reach of a single step.
        pairs = [pair for pair in self.find_pairs(space.scorer.predictions(best)) if outside.issuperset(pair)]
        # Alone too, since the set's other columns may be noise that drowns the pair.
        tried = [
            (pair, space.step(_joined(rest, pair)))
            for pair in pairs[:_MOST_PAIRS]
            for rest in (best, opening)
        ]
        pair, step = min(tried, key=lambda trial: trial[1].loss, default=((), _best(path)))
        return pair if self._is_gain(space, step, _best(path)) else ()

    def _is_gain(self, space: SubsetSpace, step: SearchStep, other: SearchStep) -> bool:
        gained = max(space.scorer.loss(()) - other.loss, 0.0) if self.pair_margin else 0.0
        return self.stopping.prefers(step, other) and other.loss - step.loss >= self.pair_margin * gained

    def _reason(self, space: SubsetSpace, path: SearchPath, has_pair: bool) -> str:
        size, n_forced = len(_best(path).columns), len(space.forced)
        if n_forced == self.stopping.largest:
            return NO_ROOM
        if size == n_forced:
            why = f"found no {'further ' * bool(n_forced)}column that helped by more than chance would"
        elif size == n_forced + len(space.free):
            why = "found that every column helped"
        elif size == self.stopping.largest:
            why = "kept as many columns as it was allowed"
        else:
            why = "stopped where more columns no longer helped enough"
        pair = " It began from a pair of columns that predict only together." * has_pair
        return f"The search {why}.{pair}"


def _best(path: SearchPath) -> SearchStep:
    assert path.best is not None, "every strategy reaches an allowed size"
    return path.best


def _joined(columns: Subset, pair: Subset) -> Subset:
    return tuple(sorted({*columns, *pair}))


def _never_falling(progress: Progress) -> Progress:
    furthest = 0.0

    def report(done: float) -> None:
        nonlocal furthest
        furthest = max(furthest, done)
        progress(furthest)

    return report
