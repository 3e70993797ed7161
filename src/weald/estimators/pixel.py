"""`PixelClassifier`: the job of `weald pixels`, in Python."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from weald.core.arrays import Array
from weald.core.options import keywords_named
from weald.estimators.parameters import check_parameters, seed_from, threads_for
from weald.evaluation.results import Evaluation
from weald.imaging.backends import engine_for
from weald.imaging.model import PixelModel
from weald.imaging.options import USUAL_FOLDS, USUAL_PIXELS, PixelOptions
from weald.imaging.prediction import FilePath, LabellingJob, check_outputs
from weald.imaging.summary import fit_text
from weald.imaging.training import PixelTraining
from weald.tables import Note
from weald.trees.gpu.devices import like, to_host, uses_cuda

_RULE = ("costs", "action", "min_probability", "reject_cost")
_KEYWORDS = {"trees": "n_estimators", "leaf_size": "min_samples_leaf", "seed": "random_state"}
_NOT_OPTIONS = ("n_estimators", "min_samples_leaf", "random_state", "n_jobs", "tile", "dask", "device")


class PixelClassifier(BaseEstimator):  # type: ignore[misc]
    """Learns from a few labelled pixels to label all of an image or a volume.

        model = PixelClassifier().fit(image, labels)
        model.predict(other_image)

    An image is an array or a path, with any channels on its first or last axis. `labels` has a whole number
    for each pixel, and `unlabelled` is the one to skip, or None. `axes` and `spacing` describe the training
    image. The methods that label take their own `axes` and `spacing`, and an `intensity` of "keep" or
    "match", for an image that differs from it; and other `costs`, `action`, `min_probability` or
    `reject_cost`, which need no new fit. docs/images.md has the other parameters.
    """

    n_estimators: int
    min_samples_leaf: int | None
    tile: int | None
    dask: Any
    device: str
    n_jobs: int | None
    random_state: Any
    _model: PixelModel

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        unlabelled: int | None = 0,
        scales: Sequence[float] | None = None,
        spacing: Sequence[float] | Mapping[str, float] | str | None = None,
        axes: str | None = None,
        dims: int | None = None,
        max_pixels: int = USUAL_PIXELS,
        min_samples_leaf: int | None = None,
        select: Any = None,
        max_columns: int | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        action: int | Sequence[int] | None = None,
        min_probability: float | str | None = None,
        reject_cost: float | None = None,
        min_handled: float | str | None = None,
        folds: int = USUAL_FOLDS,
        tile: int | None = None,
        dask: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        for name, value in locals().copy().items():
            if name != "self":
                setattr(self, name, value)

    @classmethod
    def _of(cls, model: PixelModel) -> Self:
        """Around a model from a file, with those parameters that the file records."""
        known = model.provenance
        classifier = cls(
            model.trees.n_trees,
            unlabelled=known.unlabelled,
            scales=known.scales,
            dims=model.bank.dims,
            min_samples_leaf=model.trees.leaf_size,
            random_state=known.seed,
        )
        return classifier._adopt(model)

    @keywords_named(**_KEYWORDS)
    def fit(self, image: Any, labels: Any) -> Self:
        """Learn, and test on held-out slices or blocks. `folds=0` skips the test."""
        given = self.get_params(deep=False)
        check_parameters({name: given[name] for name in ("n_estimators", "n_jobs", "random_state")}, True)
        uses_cuda(self.device)  # so that a missing GPU is reported before the work
        options = PixelOptions.stated(
            trees=self.n_estimators,
            leaf_size=self.min_samples_leaf,
            seed=seed_from(self.random_state),
            **{name: value for name, value in given.items() if name not in _NOT_OPTIONS},
        )
        threads = threads_for(self.n_jobs)
        model = PixelTraining.prepare(image, labels, options, threads).run(threads)
        _warn(model.notes)
        return self._adopt(model)

    def predict(self, image: Any, **keywords: Any) -> Array:
        """A label for every pixel, in the image's shape less any channels."""
        return like(image, self._label(image, keywords, "labels")[0])

    def predict_proba(self, image: Any, **keywords: Any) -> Array:
        """As `predict`, with a last axis for the probability of each of `classes_`, in float32."""
        return like(image, self._label(image, keywords, "probabilities")[0])

    def decide(self, image: Any, **keywords: Any) -> Array:
        """As `predict`, but a masked array, whose `mask` is the map of rejected pixels."""
        labels, rejected = self._label(image, keywords, "labels", "rejected")
        return np.ma.masked_array(labels, rejected.view(bool), shrink=False)

    def apply(
        self,
        image: Any,
        output: FilePath,
        *,
        probabilities: FilePath | None = None,
        rejected: FilePath | None = None,
        overlay: FilePath | None = None,
        **keywords: Any,
    ) -> None:
        """Write the labels, and any other outputs, to files. None of them need fit in memory."""
        named = {"labels": output, "probabilities": probabilities, "rejected": rejected, "overlay": overlay}
        paths = {name: path for name, path in named.items() if path is not None}
        check_outputs(paths, image)
        job = self._job(image, keywords)
        with engine_for(threads_for(self.n_jobs).workers, self.dask, self.device) as engine:
            _warn(job.notes + job.to_files(engine, paths).notes)

    def save(self, path: FilePath) -> None:
        """For `weald.load` and `weald pixels apply`."""
        from weald.persistence.pixel_model import save

        check_is_fitted(self)
        save(self._model, path)

    def summary(self) -> str:
        """What `weald pixels fit` prints."""
        check_is_fitted(self)
        return fit_text(self._model)

    def _adopt(self, model: PixelModel) -> Self:
        self._model = model
        self.classes_ = model.palette(as_trained=True)[: len(model.policy.classes)]
        self.evaluation_: Evaluation | None = model.evaluation
        self.features_ = model.importances
        self.notes_ = model.notes
        return self

    def _job(self, image: Any, keywords: dict[str, Any]) -> LabellingJob:
        check_is_fitted(self)
        check_parameters({"n_jobs": self.n_jobs}, True)
        image = image if uses_cuda(self.device) else to_host(image)
        rule = {name: keywords.pop(name) for name in _RULE if name in keywords}
        return LabellingJob.prepare(self._model.with_rule(**rule), image, tile=self.tile, **keywords)

    def _label(self, image: Any, keywords: dict[str, Any], *outputs: str) -> list[Array]:
        job = self._job(image, keywords)
        with engine_for(threads_for(self.n_jobs).workers, self.dask, self.device) as engine:
            arrays, tally = job.to_arrays(engine, *outputs)
        _warn(job.notes + tally.notes, depth=4)
        return arrays


def _warn(notes: Iterable[Note], depth: int = 3) -> None:
    for note in notes:
        if note.warning:
            warnings.warn(str(note), stacklevel=depth)
