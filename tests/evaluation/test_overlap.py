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
