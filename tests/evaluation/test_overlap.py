import numpy as np
import polars as pl

import weald
from weald.evaluation.overlap import Fingerprint, row_hashes


def test_training_rows_are_known_again_by_their_free_text():
    def hashes(numbers):
        table = weald.read(
            pl.DataFrame({"text": [f"this is message number {n} of the day" for n in numbers]})
        )
        return row_hashes(table, ["text"])

    training = Fingerprint.of(hashes(range(60)))
    assert [training.share_seen(hashes(range(start, start + 40))) for start in (0, 40, 60)] == [1, 0.5, 0]


def test_a_tenth_of_training_rows_is_noticed_and_coincidence_is_not():
    assert Fingerprint.of(np.arange(500)).share_seen(np.arange(450, 950)) == 0.1
    mostly_copies = np.r_[np.arange(8500) % 1000, np.arange(1000, 2500)]
    assert Fingerprint.of(mostly_copies).share_seen(mostly_copies) == 1
    rng = np.random.default_rng(0)
    for kinds, rows, fresh in rng.integers(10, [20_000, 500, 2_000], (500, 3)):
        training = Fingerprint.of(rng.integers(kinds, size=rows))
        assert not training.share_seen(rng.integers(kinds, size=fresh))
