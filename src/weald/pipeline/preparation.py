"""Reading the data and checking the job. All bad input is refused here, before any long work."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from weald.core.arrays import Ints
from weald.core.errors import WealdError
from weald.core.formatting import listing
from weald.core.notes import NoteKind
from weald.core.spelling import Opt, either
from weald.core.tasks import INLINE, Executor
from weald.core.text import counted, quoted
from weald.decision.costs import make_policy
from weald.decision.policy import Policy
from weald.decision.rejection import with_stated_rule
from weald.io import ReadOptions, read_table
from weald.io.reading import read_grid
from weald.pipeline.by_columns import training_segments
from weald.pipeline.design import make_design
from weald.pipeline.labelled_rows import read_test
from weald.pipeline.options import DEFAULT_INTERVAL, FitOptions
from weald.pipeline.overview import Overview
from weald.pipeline.roles import hints_for, usable_rows
from weald.pipeline.selection.constraints import SelectionConstraints
from weald.pipeline.target_column import TargetColumn, no_target_notes, read_target
from weald.pipeline.training_job import TrainingJob
from weald.pipeline.training_pipeline import TrainingPipeline
from weald.selection.registry import make_selector
from weald.tables import Kind, Note, Table, target_warnings

RARE_BELOW = 5


def prepare(
    data: Any, options: FitOptions, reading: ReadOptions, executor: Executor | None = None
) -> TrainingJob:
    hints = hints_for(reading, options.group, options.time, options.weight)
    # A segment's column may be ignored, and standard input can be read only once.
    cells = read_grid(data, hints, [options.target]) if options.by and hints.ignore else None
    read = _read(data if cells is None or isinstance(data, Table) else cells, hints, options, executor)
    whole, unusable = usable_rows(read, options.time, options.weight)
    name = whole.schema.target or options.target
    target_column = read_target(whole, name, options.task)
    policy = policy_for(target_column, options)
    table = whole if target_column.known.all() else whole.take(np.flatnonzero(target_column.known))
    design = make_design(
        table,
        input_columns(table, name),
        target_column.target,
        group=options.group,
        time=options.time,
        weight=options.weight,
        folds=options.folds,
        repeats=options.repeats,
        seed=int(options.seed),
    )
    pipeline = _pipeline(design.inputs, table.n_rows, policy, options)
    constraints = None if options.select is None else SelectionConstraints.of(options, table, design.inputs)
    if constraints is not None:
        pipeline = replace(pipeline, forced=constraints.forced, prices=constraints.prices)
    scheme = design.scheme
    roles = {scheme.group: "group", scheme.time: "time", scheme.weight: "weight"}
    overview = Overview(
        PurePath(table.source).name,  # a model file gets passed on, and need not say where its data was kept
        table.n_rows,
        whole.n_rows - table.n_rows,
        name,
        target_column.reason,
        target_column.class_counts(),
        {
            column.name: roles.get(column.name, str(column.kind))
            for column in table.schema
            if column.name in roles or not column.kind.is_input
        },
        int(options.seed),
    )
    notes = (
        *(note for note in whole.notes if (note.kind, note.column) != (NoteKind.ROW_NUMBER, scheme.time)),
        *unusable,
        *no_target_notes(whole.lines[~target_column.known], name),
        *rare_classes(target_column, name),
        *design.notes,
        *(constraints.notes if constraints else ()),
        *target_warnings(table, name, pipeline.inputs),
    )
    test, positions = None, _positions(table, read)
    if options.test is None:
        segments = training_segments(options.by, table, positions, cells, hints)
    else:
        forced = None if constraints is None else [pipeline.inputs[at] for at in constraints.forced]
        test = read_test(
            options.test,
            reading,
            table,
            pipeline.inputs,
            scheme,
            policy,
            executor or INLINE,
            options.by,
            forced,
        )
        notes, segments = notes + test.notes, test.segments
    return TrainingJob(
        table,
        design.target,
        pipeline,
        design.folds,
        scheme,
        overview,
        notes,
        test,
        options.shuffle_check,
        constraints=constraints,
        segments=segments,
        positions=positions,
        independent=options.independent,
    )


def _positions(kept: Table, read: Table) -> Ints:
    """Where the rows that were `kept` are among those that were `read`."""
    rows = np.arange(read.n_rows) if read.rows is None else read.rows
    return np.arange(read.n_rows) if kept.rows is None else np.flatnonzero(np.isin(rows, kept.rows))


def _read(data: Any, hints: ReadOptions, options: FitOptions, executor: Executor | None) -> Table:
    """A transformer counts on each column's place, so constant numbers, such as blank pixels, stay inputs."""
    table = read_table(data, hints, options.target, executor)
    constants = [c.name for c in table.schema if c.kind is Kind.CONSTANT and c.low is not None]
    if options.transformer is None or not constants:
        return table
    kinds = dict.fromkeys(constants, "number") | dict(hints.kind or {})
    return read_table(data, replace(hints, kind=kinds), options.target, executor)


def input_columns(table: Table, target: str) -> tuple[str, ...]:
    inputs = tuple(column.name for column in table.schema if column.kind.is_input and column.name != target)
    if not inputs:
        raise WealdError(
            f"{table.source} has no column to learn from, apart from the target, identifiers and constants. "
            f"{either(command='`weald inspect`', python='The schema from weald.read')} shows how it was "
            f"read, and {Opt('kind', ...)} changes that."
        )
    return inputs


def policy_for(target_column: TargetColumn, options: FitOptions) -> Policy | None:
    why = f", as {target_column.reason}" if target_column.reason else ""
    if target_column.classes:
        if options.interval is not None:
            raise WealdError(
                f"{Opt('interval')} is for a numeric target, and {quoted(options.target)} is a set of "
                f"classes{why}. Drop it, or use {Opt('task', 'regress')}."
            )
        policy = make_policy(target_column.class_counts(), options.costs, options.action, options.positive)
        return with_stated_rule(policy, options.reject_spec)
    if options.costs or options.action or options.positive is not None or options.reject_spec:
        what = (
            "Referring cases is"
            if options.reject_spec
            else f"Costs, {Opt('action', ...)} and {Opt('positive', ...)} are"
        )
        raise WealdError(
            f"{what} for classes, and {quoted(options.target)} is a number{why}. Drop those options, or use "
            f"{Opt('task', 'classify')}."
        )
    return None


def _pipeline(
    inputs: tuple[str, ...], n_rows: int, policy: Policy | None, options: FitOptions
) -> TrainingPipeline:
    learner = options.make_learner(n_rows, len(inputs))
    interval = None if policy else options.interval or DEFAULT_INTERVAL
    pipeline = TrainingPipeline(inputs, learner, policy, interval, options.reject_spec, options.impute)
    if options.select is None:
        return pipeline
    selector = make_selector(
        options.select,
        options.max_columns,
        n_rows=n_rows,
        n_columns=len(inputs),
        n_forced=len({*options.force}),
    )
    return replace(pipeline, selector=selector)


def rare_classes(target_column: TargetColumn, name: str) -> list[Note]:
    rare = {label: count for label, count in target_column.class_counts().items() if count < RARE_BELOW}
    if not rare:
        return []
    sizes = listing([f"{label} ({counted(count, 'row')})" for label, count in rare.items()])
    message = f"too few rows to learn and test {sizes}. Check the labels, or add rows."
    if target_column.reason and len(target_column.classes) > 2:
        message += f" If it is a quantity, use {Opt('task', 'regress')}."
    return [Note(NoteKind.RARE_CLASS, message, name, sum(rare.values()), warning=True)]
