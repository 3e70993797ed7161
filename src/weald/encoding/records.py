"""The record of each column encoder: its keys in a model file of format 1, and in `TableEncoder.to_dict`."""

from weald.core.records import Record
from weald.encoding import column_encoders as encoders
from weald.encoding.bag_of_words import BagOfWordsEncoder
from weald.encoding.calendar import CalendarEncoder, CalendarPart
from weald.encoding.scaling import Scaling


class PassthroughV1(Record, of=encoders.PassthroughEncoder):
    columns: tuple[str, ...]


class MissingIndicatorV1(Record, of=encoders.MissingIndicator):
    columns: tuple[str, ...]


class CategoryV1(Record, of=encoders.CategoryEncoder):
    column: str
    levels: tuple[str, ...]


class OneHotV1(Record, of=encoders.OneHotEncoder):
    column: str
    levels: tuple[str, ...]


class OrdinalV1(Record, of=encoders.OrdinalEncoder):
    column: str
    levels: tuple[str, ...]


class ThermometerV1(Record, of=encoders.ThermometerEncoder):
    column: str
    levels: tuple[str, ...]


class PercentileV1(Record, of=encoders.PercentileEncoder):
    column: str
    levels: tuple[str, ...]
    values: tuple[float, ...]
    shares: tuple[float, ...]


class CalendarV1(Record, of=CalendarEncoder):
    column: str
    parts: tuple[CalendarPart, ...]


class BagOfWordsV1(Record, of=BagOfWordsEncoder):
    column: str
    words: tuple[str, ...]


class ScalingV1(Record, of=Scaling):
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    centred: bool


PART_RECORDS: dict[str, type[Record]] = {
    "numbers": PassthroughV1,
    "no_value": MissingIndicatorV1,
    "native": CategoryV1,
    "one_hot": OneHotV1,
    "rank": OrdinalV1,
    "thermometer": ThermometerV1,
    "percentile": PercentileV1,
    "calendar": CalendarV1,
    "words": BagOfWordsV1,
}
PART_NAMES = {record.working: coding for coding, record in PART_RECORDS.items()}
