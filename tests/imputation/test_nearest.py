import numpy as np
import pytest

from weald.imputation.nearest import DonorSpace, nearest


def slow_distance(space, point, unknown, donor):
    total, gives = 0.0, not unknown.any()
    for at, (own, theirs) in enumerate(zip(point, space.points[:, donor], strict=True)):
        weight = space.weights[at]
        if unknown[at]:
            lacks = np.isnan(theirs) and not space.routed[at]
            total, gives = total + 2 * weight * lacks, gives or not lacks
        elif np.isnan(own):
            total += 2 * weight * (not np.isnan(theirs))
        elif space.mismatches[at]:
            total += space.mismatches[at] * (own != theirs)
        else:
            total += weight * (own**2 + 1 if np.isnan(theirs) else (own - theirs) ** 2)
    return total if gives else np.inf


@pytest.mark.parametrize("n_donors", [3, 1100])
def test_the_search_finds_what_measuring_every_donor_does(n_donors):
    rng = np.random.default_rng(n_donors)
    cells = np.column_stack([rng.normal(size=(n_donors + 12, 4)), rng.integers(3, size=n_donors + 12)])
    cells[rng.random(cells.shape) < 0.3] = np.nan
    donors, points = cells[12:].astype(np.float32), cells[:12].astype(np.float32)
    routed, mismatches = np.arange(5) == 1, np.float32([0, 0, 0, 0, 1.5])
    space = DonorSpace(
        donors.T.copy(), rng.random(5, np.float32), mismatches, np.isnan(donors).any(axis=0), routed
    )
    unknown = np.isnan(points) & (~routed | (np.arange(12) < 6)[:, None])

    found, distances = nearest(space, points, unknown, 5)
    for row in range(12):
        every = [slow_distance(space, points[row], unknown[row], donor) for donor in range(n_donors)]
        assert distances[row] == pytest.approx(np.sort([*every, np.inf, np.inf])[:5], rel=1e-4)
        filled = np.isfinite(distances[row])
        assert np.take(every, found[row, filled]) == pytest.approx(distances[row, filled], rel=1e-4)


def test_a_row_is_never_its_own_donor():
    rows = np.float32([[0, np.nan], [50, 1], [60, 2]])
    space = DonorSpace(
        rows.T.copy(), np.float32([1, 1]), np.float32([0, 0]), np.array([False, True]), np.zeros(2, bool)
    )
    found, distances = nearest(space, rows[:1], np.isnan(rows[:1]), 3)
    assert found[np.isfinite(distances)].tolist() == [1, 2]
