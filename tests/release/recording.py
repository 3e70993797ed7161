"""Recording a release, for its `make.py`. Each function refuses to replace a record."""

import io
import pickle
import tarfile

import weald
from tests.release.commands import run_session
from tests.release.inputs import Inputs
from tests.release.interface import RESULTS, VALUES, command_words, describe
from tests.release.jobs import JOBS
from tests.release.observing import observe
from tests.release.records import record


def record_pickles(release, names):
    """Use fills caches, which are pickled too. So each object is pickled again after use, if that differs."""
    given, seen, files = Inputs(release), {}, {}
    for name in names:
        thing = JOBS[name].run(given)
        files[f"{name}/fresh"] = fresh = pickle.dumps(thing)
        seen[name] = observe(thing, given, JOBS[name].form)
        if (used := pickle.dumps(thing)) != fresh:
            files[f"{name}/used"] = used
    with tarfile.open(release / "pickles.tar.xz", "x:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    record(release, "results", seen)


def record_commands(release, names):
    record(release, "commands", {name: run_session(name, Inputs(release)) for name in names})


def record_interface(release):
    names = [
        *(f"name-{name}" for name in weald.__all__),
        *(f"dask-{name}" for name in weald.dask.__all__),
        *(f"result-{name}" for name in RESULTS | VALUES),
        *("-".join(["command-weald", *words]) for words in command_words()),
    ]
    given = Inputs(release)
    record(release, "interface", {name: describe(name, given) for name in names})
