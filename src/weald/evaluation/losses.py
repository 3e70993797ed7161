"""How a search compares its candidates."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from weald.core.arrays import Floats
from weald.core.target import Target

# From held-out predictions (rows, outputs) and their target to each row's loss. Less is better.
Loss: TypeAlias = Callable[[Floats, Target], Floats]


def squared_loss(predictions: Floats, target: Target) -> Floats:
    """The Brier score for classes. For a number, the squared error in units of half the target's range."""
    if target.n_classes:
        errors = predictions - (target.values[:, None] == np.arange(target.n_classes))
        return np.asarray((errors**2).sum(axis=1))
    return np.asarray((target.standardise(predictions[:, 0]) - target.standardised) ** 2)
