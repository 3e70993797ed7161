"""`weald pixels fit` and `weald pixels apply`."""

import shlex
from typing import Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, Dask, Device, Seed, Threads
from weald.cli.flags import Repeated, flag, with_flags
from weald.cli.modelling import FLAGS, files_among, keywords
from weald.core.atomic import check_writable
from weald.core.errors import WealdError
from weald.core.formatting import listing

_IMAGE, _FILTERS, _MODEL, _OUTPUTS = "Reading the image", "Filters", "Model", "More outputs"
_COSTS, _REJECTING = "Costs", "Rejecting unsure pixels"
_Text = str | None
_Whole = int | None

_READING = {
    "spacing": flag(
        _Text, _IMAGE, "--spacing", "LENGTHS", "Between pixels, as in z=50,y=4,x=4nm. By default, the file's."
    ),
    "axes": flag(_Text, _IMAGE, "--axes", "LETTERS", "Such as zyx or yxc, where the file does not say."),
}
_RULE = {
    "cost": FLAGS["cost"],
    "costs": FLAGS["costs"],
    "action": flag(
        Repeated, _COSTS, "--action", "VALUE", "A label that is not a class. State all its costs."
    ),
    "min_probability": flag(
        _Text, _REJECTING, "--min-probability", "SHARE", "Reject unless one class is at least this likely."
    ),
    "reject_cost": flag(_Text, _REJECTING, "--reject-cost", "AMOUNT", "Reject when deciding costs more."),
}
_FITTING = {
    **_READING,
    "scales": flag(_Text, _FILTERS, "--scales", "LIST", "In pixels. By default 1,2,4,8, and in 2D 16."),
    "dims": flag(_Whole, _FILTERS, "--dims", "2|3", "Filter each slice alone, or with its neighbours."),
    "select": flag(_Text, _FILTERS, "--select", "METHOD", "Use only the features that matter. Try auto."),
    "max_columns": flag(_Whole, _FILTERS, "--max-columns", "K", "The most features to select."),
    "max_pixels": flag(
        _Whole, _MODEL, "--max-pixels", "N", "To learn from, for each class. By default 40000."
    ),
    "trees": flag(_Whole, _MODEL, "--trees", "N", "By default 100."),
    "leaf_size": flag(_Whole, _MODEL, "--leaf-size", "N", "The fewest pixels in a leaf."),
    "folds": flag(_Whole, _MODEL, "--folds", "N", "For the test. By default 5; 0 skips it."),
    **_RULE,
    "min_handled": flag(_Text, _REJECTING, "--min-handled", "SHARE", "Keep this share, and reject the rest."),
    "max_error": Annotated[_Text, typer.Option("--max-error", hidden=True)],
}
_APPLYING = {
    "probabilities": flag(_Text, _OUTPUTS, "--probabilities", "FILE", "A channel for each class, in order."),
    "rejected": flag(_Text, _OUTPUTS, "--rejected", "FILE", "1 where a pixel is rejected, and 0 elsewhere."),
    "overlay": flag(
        _Text, _OUTPUTS, "--overlay", "FILE.png", "A picture of a few slices, with their labels."
    ),
    **_READING,
    "intensity": flag(
        _Text, _IMAGE, "--intensity", "keep|match", "Keep the values, or stretch them to those in training."
    ),
    "tile": flag(_Whole, _IMAGE, "--tile", "N", "A tile's side. It changes the memory used, not the result."),
    **_RULE,
}

ImageFile = Annotated[
    str, typer.Argument(metavar="IMAGE", help="PNG, TIFF, NIfTI, npy, Zarr, or a folder of slices.")
]


def _fit(
    image: ImageFile,
    labels: Annotated[
        str, typer.Argument(metavar="LABELS", help="The same shape, with a number for each class.")
    ],
    given: dict[str, Any],
    output: Annotated[
        _Text, typer.Option("--output", "-o", metavar="MODEL", help="Where to save it.")
    ] = None,
    unlabelled: Annotated[
        str, typer.Option(metavar="VALUE", help="The label that means 'not painted', or none.")
    ] = "0",
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Learn from the labelled pixels of an image, and test how well that works.

    Example: weald pixels fit stack.tif painted.tif -o cells.weald
    """
    if "max_error" in given:
        raise WealdError(
            "An error rate cannot be certified on pixels, since neighbours are not independent cases. "
            "Use --min-probability or --min-handled, and read the error on the held-out slices or blocks."
        )
    from weald.cli.notes import show_notes
    from weald.imaging.options import PixelOptions
    from weald.imaging.prediction import check_outputs
    from weald.imaging.summary import fit_text
    from weald.imaging.training import PixelTraining
    from weald.persistence.pixel_model import save
    from weald.pipeline.options import thread_pool

    if output is not None:
        check_outputs({"model": output}, image, labels, *files_among(given))
        check_writable(output)
    options, executor = PixelOptions.stated(unlabelled, seed=seed, **keywords(given)), thread_pool(threads)
    with console.progress_bar("Reading", measured=False):
        training = PixelTraining.prepare(image, labels, options, executor)
    show_notes(training.notes)
    with console.progress_bar("Testing and fitting") as progress:
        model = training.run(executor, progress)
    show_notes(model.notes[len(training.notes) :])
    if output is not None:
        save(model, output)  # before printing, so that a reader who leaves early does not cost the model
    if as_json:
        console.print_json(model.to_dict())
    else:
        console.result(fit_text(model))
    if output is None:
        console.note("The model was not saved. To keep it, add -o NAME.weald.")
    else:
        ending = ".nii.gz" if "nifti" in training.image.kept else ".tif"
        use = f"weald pixels apply {shlex.quote(output)} IMAGE -o predicted{ending} --overlay check.png"
        console.note(f"Saved {output}. To use it: {use}")


def _apply(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file that `weald pixels fit -o` wrote.")],
    image: ImageFile,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The labels. Its ending gives the format.")
    ],
    given: dict[str, Any],
    device: Device = "auto",
    threads: Threads = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Label every pixel of an image.

    Example: weald pixels apply cells.weald stack.tif -o predicted.tif --overlay check.png
    """
    from weald.cli.notes import show_notes
    from weald.imaging.backends import engine_for
    from weald.imaging.prediction import LabellingJob, check_outputs
    from weald.imaging.summary import tally_text
    from weald.persistence.pixel_model import load

    paths = {"labels": output} | _taken(given, "probabilities", "rejected", "overlay")
    reading = _taken(given, "axes", "spacing", "intensity", "tile")
    check_outputs(paths, model, image, *files_among(given))
    loaded = load(model).with_rule(**keywords(given))
    with console.progress_bar("Reading", measured=False):
        job = LabellingJob.prepare(loaded, image, **reading)
    show_notes(job.notes)
    if "rejected" in paths and not loaded.policy.rejects:
        console.note("Note: The model has no rule for rejecting unsure pixels. Try --min-probability 90%.")
    with engine_for(threads, dask, device) as engine, console.progress_bar("Labelling") as progress:
        tally = job.to_files(engine, paths, progress)
    show_notes(tally.notes)
    if as_json:
        notes = [note.to_dict() for note in job.notes + tally.notes]
        counts = {"decisions": tally.decisions, "rejected": tally.rejected, "no_value": tally.no_value}
        console.print_json(counts | {"notes": notes, "files": paths})
    else:
        console.result(tally_text(tally))
    hint = " To see which pixels are rejected, add --rejected FILE." * (tally.rejected > 0)
    console.note(f"Wrote {listing(list(paths.values()))}.{hint * ('rejected' not in paths)}")


def _taken(given: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: given.pop(name) for name in names if name in given}


PIXEL_COMMANDS = {
    "fit": with_flags(_fit, "given", _FITTING, dict),
    "apply": with_flags(_apply, "given", _APPLYING, dict),
}
