"""Cross-validating a pipeline, comparing it with a linear model, and fitting it to all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from weald.core.arrays import Ints
from weald.core.notes import NoteKind
from weald.core.progress import Progress, portions, silent
from weald.core.seeds import derive_seed
from weald.core.spelling import spelled
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.decision.policy import Policy
from weald.evaluation.dependence import DEPENDENCE, SaferSplit
from weald.evaluation.folds import Fold, folds_for
from weald.evaluation.out_of_fold import FoldTask, out_of_fold
from weald.evaluation.overlap import Fingerprint, row_hashes
from weald.evaluation.predictions import Predictions
from weald.evaluation.results import Comparison, Evaluation
from weald.evaluation.segments import Segmentation
from weald.evaluation.shuffle_check import ShuffleCheck
from weald.evaluation.split_scheme import SplitScheme
from weald.learners.linear import ReferenceLinearLearner
from weald.pipeline.breakdown import Breakdown
from weald.pipeline.cross_validation import CrossValidation, cross_validate
from weald.pipeline.dependence.check import FEWEST_TO_CHECK, DependenceCheck
from weald.pipeline.dependence.messages import why_uncertified
from weald.pipeline.dependence.screened_rows import ScreenedRows
from weald.pipeline.diagnostics import diagnostics
from weald.pipeline.dominance import FEWEST_INPUTS, TESTED_ROWS, DominanceCheck
from weald.pipeline.fit_result import READING_CHECKS, FitResult
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.held_out_importance import is_measurable, with_held_out_importances
from weald.pipeline.labelled_rows import TestRows
from weald.pipeline.overview import Overview
from weald.pipeline.scoring import compare, score
from weald.pipeline.selection.constraints import SelectionConstraints
from weald.pipeline.selection.review import SelectionReviewer
from weald.pipeline.training_pipeline import TrainingPipeline, selecting_seed
from weald.selection.problem import Selection
from weald.selection.review.findings import SelectionReview
from weald.tables import Kind, Note, Schema, Table

# Each use of chance has a stream of its own.
_SHUFFLING, _VALIDATING, _FINAL_FIT = range(1_000, 1_003)
_REFERENCE_SHARE, _REVIEW_SHARE = 0.05, 0.12  # of the time, for the progress bar
_SCREENING, _DOMINANCE = 1_100, 1_200
_MOST_COLUMNS_REMEMBERED = 1_000
_EXPLAINED_ROWS = 300


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """A job that has passed its checks. Its `notes` can be shown before `run` starts.

    With `test` rows, the `folds` serve only for checks on the side.
    """

    table: Table
    target: Target
    pipeline: TrainingPipeline
    folds: Sequence[Fold]
    scheme: SplitScheme
    overview: Overview
    notes: tuple[Note, ...]
    test: TestRows | None = None
    shuffle_check: bool = False
    constraints: SelectionConstraints | None = None  # of a selection
    segments: tuple[Segmentation, ...] = ()  # of the rows that are tested
    positions: Ints = field(kw_only=True)  # of the table's rows among all those that were read
    independent: bool = False  # on the user's word

    def run(self, executor: Executor, progress: Progress = silent) -> FitResult:
        pipeline, review_share = self.pipeline, _REVIEW_SHARE * (self.constraints is not None)
        progress, reviewing = portions(progress, [1 - review_share, review_share])
        testing, fitting, comparing, shuffling = self._steps(progress)
        # The folds come first, so that their models and the final one are never in memory together.
        tested = None if self.test else self.validate(pipeline, executor, testing, explain=True)
        seed, check = derive_seed(self.overview.seed, _FINAL_FIT), self.test.notes_on if self.test else None
        fitted = pipeline.fit(
            self.table, self.target, seed, executor, fitting, explain=True, on_selection=check
        )
        fitted = self._explained(fitted, tested, executor)
        fingerprint = Fingerprint.of(row_hashes(self.table, fitted.columns))
        notes = self.notes
        if tested is None:
            assert self.test is not None
            notes += tuple(note for note in self.test.notes_on(fitted.columns) if note not in notes)
            labelled = self.test.predict(fitted, executor, fingerprint)
            tested, notes = CrossValidation(labelled.predictions), notes + labelled.overlap_notes
        evaluation = self._broken_down(self.evaluate(tested, fitted.policy), tested, fitted.policy)
        safer_splits, warnings = self.dependence(tested, fitted.policy, executor)
        fitted, notes = _uncertified(fitted, why_uncertified(warnings)), notes + warnings
        comparison = self._compared_with_reference(tested, fitted, executor, comparing)
        shuffled = self._on_shuffled_labels(executor, shuffling) if self.shuffle_check else None
        review = self._review(fitted, tested, executor, reviewing)
        dominance = self._dominance(fitted, tested, review, executor) if evaluation.beats_luck else None
        looked_for = [] if dominance is None else [NoteKind.DOMINANT_COLUMN.value]
        return FitResult(
            schema=self._schema(fitted),
            fitted=fitted,
            fingerprint=fingerprint,
            overview=self.overview,
            evaluation=evaluation,
            notes=notes + (dominance or ()) + diagnostics(fitted, evaluation, shuffled),
            rival=comparison,
            shuffle_check=shuffled,
            rows_checked_for=self.rows_checked_for,
            safer_splits=safer_splits,
            selection=review,
            table_checked_for=(*READING_CHECKS, *looked_for),
            predictions=tested.predictions,
            decisions=tested.decisions,
        )

    def validate(
        self,
        pipeline: TrainingPipeline,
        executor: Executor,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> CrossValidation:
        seed = derive_seed(self.overview.seed, _VALIDATING)
        return cross_validate(
            pipeline, self.table, self.target, self.folds, seed, executor, progress, explain=explain
        )

    def evaluate(self, tested: CrossValidation, policy: Policy | None) -> Evaluation:
        scheme = replace(self.scheme, folds=None, time=None, duplicates=0) if self.test else self.scheme
        return score(tested.predictions, policy, self.pipeline.interval, tested.decisions, scheme)

    @property
    def rows_checked_for(self) -> tuple[str, ...]:
        if self.independent or self.table.n_rows < FEWEST_TO_CHECK:
            return ()
        return tuple(kind.value for kind in DEPENDENCE if kind != NoteKind.ROW_ORDER or not self.scheme.time)

    def dependence(
        self, tested: CrossValidation, policy: Policy | None, executor: Executor
    ) -> tuple[tuple[SaferSplit, ...], tuple[Note, ...]]:
        """The splits under which the figures fall, and a warning for each."""
        if not self.rows_checked_for:
            return (), ()

        def predict(folds: Sequence[Fold]) -> Predictions:
            return replace(self, folds=folds).validate(self.pipeline, executor).predictions

        def usual() -> Predictions:
            # A promise is certified on training rows, however well a test file was chosen.
            return (
                predict(self.folds)
                if self.test and self.pipeline.reject_spec.risk_target
                else tested.predictions
            )

        seed, held_out = (
            derive_seed(self.overview.seed, _SCREENING),
            None if self.test else tested.predictions,
        )
        rows = ScreenedRows.of(self.table, self.pipeline.inputs, self.target, held_out, seed)
        found = list(DependenceCheck(rows, self.scheme, policy, usual, predict).findings())
        return tuple(split for split, _ in found), tuple(warning for _, warning in found)

    def reviewer(self, executor: Executor) -> SelectionReviewer:
        pipeline = self.pipeline
        assert pipeline.selector is not None
        assert self.constraints is not None
        problem = pipeline.coded(self.table, self.target)[1]
        folds = self.folds[: len(self.folds) // self.scheme.repeats]
        return SelectionReviewer(
            problem,
            pipeline.selector,
            self.constraints,
            pipeline.inputs,
            pipeline.policy,
            folds,
            self.overview.seed,
            executor,
        )

    @property
    def selecting_seed(self) -> int:
        """What `run` gives the selector in the final fit."""
        return selecting_seed(derive_seed(self.overview.seed, _FINAL_FIT))

    def _broken_down(self, whole: Evaluation, tested: CrossValidation, policy: Policy | None) -> Evaluation:
        parts = Breakdown(tested.predictions, policy, self.pipeline.interval, tested.decisions)
        time, times = whole.scheme.time, self.target.times
        periods = parts.periods(times, self.table.schema[time]) if time and times is not None else ()
        return replace(whole, segments=parts.segments(self.segments, whole.scheme.group), periods=periods)

    def _explained(
        self, fitted: FittedPipeline, tested: CrossValidation | None, executor: Executor
    ) -> FittedPipeline:
        """Test rows play no part in the model, so with those it takes folds of its own."""
        if tested is None and is_measurable(fitted):
            folds = [self.folds[number] for number in self._last_folds(_EXPLAINED_ROWS)]
            tested = replace(self, folds=folds).validate(self.pipeline, executor, explain=True)
        return with_held_out_importances(fitted, tested.loss_rises if tested else ())

    def _last_folds(self, n_rows: int) -> range:
        """As many of one repeat as test `n_rows`. In time, the last have learned the most."""
        stop = len(self.folds) // self.scheme.repeats
        sizes = np.cumsum([len(fold.test) for fold in self.folds[:stop]][::-1])
        return range(max(stop - 1 - int(sizes.searchsorted(n_rows)), 0), stop)

    def _dominance(
        self,
        fitted: FittedPipeline,
        tested: CrossValidation,
        review: SelectionReview | None,
        executor: Executor,
    ) -> tuple[Note, ...] | None:
        """Any warning of a dominant column, or None if the check does not apply."""
        leaks = [note.column for note in self.notes if note.kind == NoteKind.LEAK and note.column]
        usable = set(self.pipeline.inputs).difference(leaks, self.test.absent if self.test else ())
        if len(usable) < FEWEST_INPUTS or fitted.learner.importances is None:
            return None
        check = DominanceCheck(
            self.table,
            self.target,
            lambda columns: self._tested_without(columns, tested, executor),
            lambda part: self.evaluate(part, fitted.policy),
            derive_seed(self.overview.seed, _DOMINANCE),
            executor,
        )
        substitutes = [other.name for one in review.chosen for other in one.substitutes] if review else []
        try:
            return check.warnings(fitted, substitutes, leaks)
        except (ValueError, LookupError):  # a user's own estimator or transformer may need every column
            return None

    def _tested_without(
        self, columns: Sequence[str], whole: CrossValidation, executor: Executor
    ) -> CrossValidation:
        """On the test rows, or in the last folds."""
        if self.test is not None:
            if not columns:
                return whole
            pipeline = self.pipeline.without({*columns, *self.test.absent})
            fitted = self._fit(pipeline, executor, silent, explain=False)
            return CrossValidation(self.test.predict(fitted, executor).predictions)
        last = self._last_folds(TESTED_ROWS)
        if columns:
            return replace(self, folds=self.folds[last.start : last.stop]).validate(
                self.pipeline.without(columns), executor
            )
        assert whole.predictions.folds is not None
        rows = np.flatnonzero(np.isin(whole.predictions.folds, last))
        return CrossValidation(whole.predictions.take(rows), whole.decisions and whole.decisions.take(rows))

    def _review(
        self, fitted: FittedPipeline, tested: CrossValidation, executor: Executor, progress: Progress
    ) -> SelectionReview | None:
        if fitted.selection is None:
            return None
        review, seed = self.reviewer(executor), derive_seed(self.overview.seed, _VALIDATING)

        def select(fold: FoldTask) -> Selection:
            return review.selector.select(
                review.problem.take(fold.train), selecting_seed(fold.seed), executor
            )

        # With test rows no fold has been fitted, so ask what each would have chosen.
        in_folds = tested.selections or out_of_fold(select, self.folds, seed).results
        return review.findings(fitted.selection, in_folds, progress)

    def _schema(self, fitted: FittedPipeline) -> Schema:
        """Of a wide table, only what new rows need. The rest would be most of the model file."""
        schema, scheme = self.table.schema, self.scheme
        if fitted.selection is None or len(schema) <= _MOST_COLUMNS_REMEMBERED:
            return schema
        needed = {*fitted.columns, self.overview.target, scheme.group, scheme.time, scheme.weight}
        return schema.select(one.name for one in schema if one.name in needed or one.kind is Kind.IDENTIFIER)

    def _fit(
        self, pipeline: TrainingPipeline, executor: Executor, progress: Progress, *, explain: bool
    ) -> FittedPipeline:
        seed = derive_seed(self.overview.seed, _FINAL_FIT)
        return pipeline.fit(self.table, self.target, seed, executor, progress, explain=explain)

    def _compared_with_reference(
        self, own: CrossValidation, fitted: FittedPipeline, executor: Executor, progress: Progress
    ) -> Comparison | None:
        """The linear model on all the columns, tested on the same rows."""
        pipeline = self.pipeline
        if pipeline.learner.tags.linear and not pipeline.learner.tags.searches and pipeline.selector is None:
            return None
        if self.test is not None and self.test.absent:
            return None
        reference = TrainingPipeline(
            pipeline.inputs,
            ReferenceLinearLearner(),
            pipeline.policy,
            pipeline.interval,
            pipeline.reject_spec,
            "route",
        )
        if self.test is None:
            theirs = self.validate(reference, executor, progress)
        else:
            linear = self._fit(reference, executor, progress, explain=False)
            predictions = self.test.predict(linear, executor).predictions
            stage = linear.decision
            decisions = stage.decide(predictions.forecast.values, predictions.row_data) if stage else None
            theirs = CrossValidation(predictions, decisions)
        return compare(own.predictions, own.decisions, theirs.predictions, theirs.decisions, fitted.policy)

    def _on_shuffled_labels(self, executor: Executor, progress: Progress) -> ShuffleCheck:
        seed, pipeline = derive_seed(self.overview.seed, _SHUFFLING), self.pipeline
        target = replace(self.target, values=np.random.default_rng(seed).permutation(self.target.values))
        folds = folds_for(target, self.scheme.folds or len(self.folds), seed)
        tested = cross_validate(pipeline, self.table, target, folds, seed, executor, progress)
        shuffled: Evaluation = score(tested.predictions, pipeline.policy, pipeline.interval, tested.decisions)
        return ShuffleCheck.of(shuffled)

    def _steps(self, progress: Progress) -> list[Progress]:
        """For the folds, the final fit, the reference model and the shuffle check, by the rows fitted."""
        folds = sum(len(fold.train) for fold in self.folds) / self.table.n_rows
        testing, shuffling = 0 if self.test else folds, self.shuffle_check * folds / self.scheme.repeats
        return portions(progress, [testing, 1, _REFERENCE_SHARE * (1 + testing), shuffling])


def _uncertified(fitted: FittedPipeline, reason: str) -> FittedPipeline:
    """With a `reason`, the threshold stays as an estimate. More such rows would not certify it."""
    if not reason or fitted.decision is None or fitted.certificate is None:
        return fitted
    statement = spelled(f"Not certified: {reason}.")
    certificate = replace(fitted.certificate, verdict="not certified", statement=statement, rows_needed=None)
    return replace(fitted, decision=replace(fitted.decision, certificate=certificate))
