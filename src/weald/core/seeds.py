"""Independent random streams from one seed."""

import numpy as np


def derive_seed(seed: int, *path: int) -> int:
    """The seed of one numbered part of the work, such as a fold. It depends on nothing else."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0] >> np.uint64(1))
