"""What a program can see of a public object, as plain JSON values."""

import json
import math
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse

import weald

METHODS = ("predict", "predict_proba", "decide", "expected_loss", "predict_quantiles", "transform")
ANSWERS = ("get_support", "get_feature_names_out", "get_depth", "get_n_leaves")
NOT_PICKLED = ("estimators_samples_",)  # it needs the training rows


def plain(value):
    """An object of a class that has no public name gives only the fact that it is there."""
    if isinstance(value, np.ndarray | np.generic | pl.Series):
        return plain(value.to_list() if isinstance(value, pl.Series) else value.tolist())
    if sparse.issparse(value):
        return plain(value.toarray())
    if isinstance(value, pl.DataFrame):
        return {"columns": value.columns, "values": plain(value.to_dict())}
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, str) or hasattr(value, "isoformat"):
        return str(value)
    return value if value is None or isinstance(value, int) else {}


def figures(text):
    """The numbers in a text, whose words are free to change."""
    return re.findall(r"\d+(?:[.,]\d+)*", str(text))


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".json"))
        return {"members": dict.fromkeys(archive.namelist(), True), name: json.loads(archive.read(name))}


def observe(thing, inputs, form=None):
    if isinstance(thing, weald.Model):
        return _model(thing, inputs)
    if isinstance(thing, weald.Table):
        return {"rows": plain(thing.to_polars()), "schema": plain(thing.schema), "notes": plain(thing.notes)}
    if isinstance(thing, weald.WealdError):
        return {"is_value_error": isinstance(thing, ValueError), "message": str(thing)}
    if form:
        return _estimator(thing, inputs.rows(form, new=True))
    return {"value": plain(thing), "text": figures(thing) if hasattr(thing, "_repr_html_") else None}


def _model(model, inputs):
    rows = inputs.new.head(12)
    seen = {
        "predict": plain(model.predict(rows, threads=1)),
        "to_dict": plain(model),
        "text": figures(model),
        "explain": plain(model.explain()),
    }
    # What a release refuses is not recorded, so it may be allowed later.
    with suppress(weald.WealdError):
        seen["reasons"] = plain(model.predict(rows.head(6), reasons=2, threads=1))
    with suppress(weald.WealdError), TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.weald"))
        seen |= {"file": manifest(path), "loaded": plain(weald.load(path).predict(rows, threads=1))}
    return seen


def _estimator(estimator, X):
    seen = {name: plain(getattr(estimator, name)(X)) for name in METHODS if hasattr(estimator, name)}
    seen |= {name: plain(getattr(estimator, name)()) for name in ANSWERS if hasattr(estimator, name)}
    fitted = [name for name in dir(estimator) if name.endswith("_") and not name.startswith("_")]
    fitted = [name for name in fitted if name not in NOT_PICKLED]
    seen |= {name: plain(getattr(estimator, name)) for name in fitted if hasattr(estimator, name)}
    seen["parameters"] = plain(estimator.get_params(deep=False))
    if isinstance(estimator, weald.PixelClassifier):
        with TemporaryDirectory() as folder:
            estimator.save(path := Path(folder, "pixels.weald"))
            seen |= {"file": manifest(path), "loaded": plain(weald.load(path).predict(X))}
        seen["text"] = figures(estimator.summary())
    return seen
