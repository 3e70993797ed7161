"""Checking the estimators' parameters, and turning them into the engine's settings."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from weald.core.errors import WealdError
from weald.core.tasks import Threads, lent_threads, usable_cores


class _Allowed(NamedTuple):
    wording: str
    holds: Callable[[Any], bool]


def _whole(least: int, most: float = math.inf) -> _Allowed:
    wording = (
        f"a whole number of at least {least}"
        if most == math.inf
        else f"a whole number from {least} to {most:,}"
    )
    return _Allowed(
        wording, lambda v: isinstance(v, Integral) and not isinstance(v, bool) and least <= int(v) <= most
    )


def _number(wording: str, holds: Callable[[float], bool]) -> _Allowed:
    return _Allowed(wording, lambda v: isinstance(v, Real) and not isinstance(v, bool) and holds(float(v)))


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _words(*words: str) -> _Allowed:
    return _Allowed(", ".join(map(repr, words)), lambda v: isinstance(v, str) and v in words)


_NONE = _Allowed("None", lambda v: v is None)
_FLAG = _Allowed("True or False", lambda v: isinstance(v, bool | np.bool_))
_SHARE = _Allowed("a float in (0, 1]", lambda v: _is_float(v) and bool(0 < v <= 1))
_INNER_SHARE = _number("a float in (0, 1)", lambda v: 0 < v < 1)
_NOT_NEGATIVE = _number("a finite number of at least 0", lambda v: 0 <= v < math.inf)
_GENERATOR = _Allowed(
    "a NumPy generator", lambda v: isinstance(v, np.random.RandomState | np.random.Generator)
)

_ALLOWED = {
    "n_estimators": [_whole(1, 10**12)],
    "max_depth": [_whole(1), _NONE],
    "min_samples_split": [_whole(2), _SHARE],
    "min_samples_leaf": [_whole(1), _INNER_SHARE],
    "min_weight_fraction_leaf": [_number("a number from 0 to 0.5", lambda v: 0 <= v <= 0.5)],
    "max_features": [_whole(1), _SHARE, _words("sqrt", "log2"), _NONE],
    "max_leaf_nodes": [_whole(2), _NONE],
    "min_impurity_decrease": [_NOT_NEGATIVE],
    "ccp_alpha": [_NOT_NEGATIVE],
    "max_bins": [_whole(2), _NONE],
    "bootstrap": [_FLAG],
    "balanced_bootstrap": [_FLAG],
    "max_samples": [
        _whole(1, 1 << 30),
        _Allowed("a float above 0", lambda v: _is_float(v) and 0 < v < 1e3),
        _NONE,
    ],
    "oob_score": [_FLAG, _Allowed("a function of (y_true, y_pred)", callable)],
    "voting": [_words("soft", "hard")],
    "warm_start": [_FLAG],
    "verbose": [_whole(0), _FLAG],
    "pruning": [_words("cost-complexity", "reduced-error"), _NONE],
    "pruning_folds": [_whole(2, 10**9)],
    "validation_fraction": [_INNER_SHARE],
    "hidden_layer_sizes": [
        _Allowed(
            "the size of one hidden layer, such as (100,), of at most 10,000",
            lambda v: _whole(1, 10_000).holds(v[0] if isinstance(v, tuple | list) and len(v) == 1 else v),
        )
    ],
    "activation": [_words("tanh", "logistic", "relu")],
    "alpha": [_NOT_NEGATIVE],
    "max_iter": [_whole(1, 10**7)],
    "tol": [_NOT_NEGATIVE],
    "early_stopping": [_FLAG],
    "n_jobs": [
        _Allowed("a whole number other than 0", lambda v: _whole(-(1 << 20)).holds(v) and v != 0),
        _NONE,
    ],
    "random_state": [_whole(0), _GENERATOR, _NONE],
    "class_weight": [
        _Allowed("a dict", lambda v: isinstance(v, Mapping)),
        _words("balanced", "balanced_subsample"),
        _NONE,
    ],
}


def check_parameters(parameters: Mapping[str, Any], is_classifier: bool) -> None:
    criteria = (
        _words("gini", "entropy", "log_loss") if is_classifier else _words("squared_error", "friedman_mse")
    )
    for name, choices in {**_ALLOWED, "criterion": [criteria]}.items():
        if name in parameters and not any(choice.holds(parameters[name]) for choice in choices):
            wanted = " or ".join(choice.wording for choice in choices)
            raise WealdError(f"{name} must be {wanted}, not {parameters[name]!r}.")


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state) % (1 << 63)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(1 << 63))
    return int(check_random_state(random_state).randint(1 << 63, dtype=np.int64))


def threads_for(n_jobs: int | None) -> Threads:
    if lent := lent_threads():
        return lent
    if n_jobs is not None and n_jobs > 0:
        return Threads(int(n_jobs))
    return Threads(max(usable_cores() + 1 + int(n_jobs or -1), 1))
