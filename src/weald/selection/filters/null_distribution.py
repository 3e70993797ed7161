"""How much information a column seems to give by chance alone."""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from weald.core.arrays import Floats

_EXACT_SIZES = 48
_PLENTY = 20  # with this many rows of a class expected, the first term of the series will do
_MOST_COUNTED = 60  # with fewer expected, a larger count hardly ever happens


def entropy_shortfalls(shares: Floats, most_rows: int) -> Floats:
    """For 0 to `most_rows` rows drawn at random: by how much their entropy falls short of that of `shares`.

    In nats, on average. One row has no entropy, so a column that gives each row a level of its own seems to
    tell everything, and is corrected to nothing.
    """
    wanted = np.arange(1, most_rows + 1)
    sizes = np.union1d(wanted[:_EXACT_SIZES], np.geomspace(1, most_rows, _EXACT_SIZES).round())
    scaled = sum(_times_size(share, sizes) for share in shares)
    return np.concatenate([[0.0], np.interp(wanted, sizes, scaled) / wanted])


def _times_size(share: float, sizes: Floats) -> Floats:
    """One class's part of the shortfall, times the size, which makes it smooth enough to interpolate."""
    size = sizes[:, None]
    counts = np.minimum(np.arange(_MOST_COUNTED + 1), size)
    ways = gammaln(size + 1) - gammaln(counts + 1) - gammaln(size - counts + 1)
    chances = np.exp(ways + xlogy(counts, share) + xlog1py(size - counts, -min(share, 1.0)))
    chances *= np.arange(_MOST_COUNTED + 1) <= size
    exact = (chances * xlogy(counts, counts / size / share)).sum(axis=1)
    return np.where(sizes * share < _PLENTY, exact, (1 - share) / 2)
