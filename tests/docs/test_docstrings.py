"""Every public name documents all its parameters, and has an example that works."""

import dataclasses
import doctest
import inspect
import re

import pytest

import weald
from weald.api.cluster import Clusters
from weald.api.select import SelectionResult
from weald.core.notes import Note
from weald.core.options import declared
from weald.io import ReadOptions
from weald.pipeline.new_data_evaluation import FreshEvaluation
from weald.report.explanation import Explanation

PUBLIC = {name: getattr(weald, name) for name in weald.__all__}
PUBLIC |= {f"dask.{name}": getattr(weald.dask, name) for name in weald.dask.__all__}
RESULTS = {kind.__name__: kind for kind in (Clusters, SelectionResult, FreshEvaluation, Explanation, Note)}


def documented(thing, heading="Parameters"):
    """The names in one section of a NumPy-style docstring."""
    section = re.search(
        rf"^{heading}\n-+\n(.*?)(?=^[A-Z][\w ]+\n-+$|\Z)", inspect.getdoc(thing) or "", re.M | re.S
    )
    entries = re.findall(r"^(\S[^:\n]*)", section[1], re.M) if section else []
    return {name.strip(" *\\") for entry in entries for name in entry.split(",")}


def undocumented(function, docstring_of):
    return set(inspect.signature(function).parameters) - {"self", "cls"} - documented(docstring_of)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_works(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestFinder().find(PUBLIC[name], name, module=False, globs={})
    assert any(test.name == name and test.examples for test in examples), f"{name} has no example"
    runner, said = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS), []
    for test in examples:
        runner.run(test, out=said.append)
    assert not runner.failures, "".join(said)


@pytest.mark.parametrize("name", PUBLIC | RESULTS)
def test_every_parameter_is_documented(name):
    thing, lacking = (PUBLIC | RESULTS)[name], {}
    if dataclasses.is_dataclass(thing):  # only calls make these
        assert documented(thing, "Attributes")
    else:
        lacking[name] = undocumented(thing, thing)
    for method_name, method in inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else ():
        if not method_name.startswith("_") and (getattr(method, "__module__", "") or "").startswith("weald."):
            lacking[method_name] = undocumented(method, method)
    assert not {where: names for where, names in lacking.items() if names}


def test_read_documents_the_reading_options():
    assert documented(weald.read, "Other Parameters") == set(declared(ReadOptions))
