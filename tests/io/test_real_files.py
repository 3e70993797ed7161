"""The public data sets load with their published shapes."""

from collections import Counter

import pytest

from weald import read
from weald.io import ReadOptions, read_new
from weald.tables.profile import profile

# Rows, columns, and the count of each kind other than number.
FILES = {
    "telco/Telco-Customer-Churn.csv": (7043, 21, {"identifier": 1, "category": 16}),
    "telco/Telco_customer_churn.xlsx": (7043, 33, {"identifier": 1, "constant": 3, "category": 20}),
    "adult/adult.data.gz": (32561, 15, {"category": 9}),
    "bank/bank-full.csv.gz": (45211, 17, {"category": 10}),
    "german/german.data": (1000, 21, {"category": 13}),
    "german/credit-g.arff": (1000, 21, {"category": 14}),
    "cdnow/CDNOW_master.txt": (69659, 4, {"category": 1, "date": 1}),
    "cdnow/CDNOW_sample.txt": (6919, 5, {"category": 2, "date": 1}),
    "medical/breast-cancer-wisconsin.data": (699, 11, {}),
    "medical/horse-colic.data": (300, 28, {"category": 3}),
    "medical/pima-indians-diabetes.csv": (768, 9, {}),
    "medical/processed.hungarian.data": (294, 14, {}),
    "microarray/chowdary.csv.gz": (104, 22284, {"category": 1}),
    "madelon/madelon_valid.data": (600, 500, {}),
    "spambase/spambase.data": (4601, 58, {}),
    "text/SMSSpamCollection": (5574, 2, {"category": 1, "text": 1}),
    "text/ReutersGrain-train.arff": (1554, 2, {"category": 1, "text": 1}),
    "digits/mnist_5k.csv.gz": (5000, 785, {"constant": 121}),
    "digits/pendigits.tra": (7494, 17, {}),
    "letter/letter-recognition.data": (20000, 17, {"category": 1}),
    "housing/california_housing.csv": (20640, 10, {"category": 1}),
    "housing/AmesHousing.tsv": (2930, 82, {"identifier": 2, "category": 44}),
    "large/flights.csv.gz": (336776, 19, {"constant": 1, "category": 4, "date": 1}),
    "large/Skin_NonSkin.txt.gz": (245057, 4, {}),
}


@pytest.mark.parametrize("name", FILES)
def test_shape_and_kinds(real_data, name):
    table = read(real_data / name)
    kinds = Counter(column.kind for column in table.schema if column.kind != "number")
    assert (table.n_rows, len(table.schema), kinds) == FILES[name]


def test_telcos_blank_charges_and_leaks(real_data):
    table = read(real_data / "telco/Telco_customer_churn.xlsx", target="Churn Label")
    assert (table.schema["Total Charges"].kind, table.schema["Total Charges"].gaps) == ("number", 11)
    assert [note["column"] for note in profile(table)["notes"] if note["warning"]] == [
        "Churn Value",
        "Churn Reason",
    ]


@pytest.mark.parametrize(
    ("name", "count"), [("spambase/spambase.data", 391), ("text/SMSSpamCollection", 414)]
)
def test_duplicate_rows(real_data, name, count):
    assert profile(read(real_data / name))["duplicates"]["rows"] == count


def test_adults_test_labels_are_matched(real_data):
    schema = read(real_data / "adult/adult.data.gz", target="c15").schema
    new = read_new(real_data / "adult/adult.test.gz", schema, ["c1"], options=ReadOptions(), target="c15")
    assert sum((batch.table.texts("c15") == ">50K").sum() for batch in new) == 3846


def test_golub_in_laboratory_layout_agrees_with_the_tidy_copy(real_data):
    folder = real_data / "microarray"
    raw = read(
        folder / "golub_raw/data_set_ALL_AML_independent.csv",
        transpose=True,
        labels=folder / "golub_raw/actual.csv",
    )
    tidy = read(folder / "golub.csv.gz").take(slice(34))
    ours = zip(raw.matrix(raw.schema.names[1:-1]).tolist(), raw.texts("cancer"), strict=True)
    theirs = zip(tidy.matrix(tidy.schema.names[1:]).tolist(), tidy.texts("class"), strict=True)
    assert sorted(ours) == sorted(theirs)
