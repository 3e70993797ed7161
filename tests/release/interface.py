"""The public signatures, members and flags, without their annotations or their help."""

import inspect
from functools import cache, reduce
from unittest import mock

import typer.main

import weald
from tests.release.jobs import JOBS
from weald.cli import main

# Only calls make these, so their constructors are not public.
RETURNED = ("Model", "Table", "Evaluation", "WealdError")
# These have no underscore, but lead to the working parts, which the manual does not offer.
WORKING = {"fitted", "fingerprint", "overview", "training", "policy", "storage", "as_selector"}
# For each kind of result: a job, and the way from what it returns.
RESULTS = {
    "Model": ("fit-loaded", lambda model: model),
    "Model.evaluation": ("fit-loaded", lambda model: model.evaluation),
    "Model.evaluate()": ("result-evaluate", lambda evaluation: evaluation),
    "Table": ("result-read-file", lambda table: table),
    "select()": ("result-select-forward", lambda selected: selected),
    "cluster()": ("result-cluster-k", lambda clusters: clusters),
    "Model.monitor()": ("result-monitor", lambda monitoring: monitoring),
    "compare()": ("result-compare", lambda challenge: challenge),
}
# Of these, only the values and `to_dict` are public.
VALUES = {
    "Model.explain()": ("fit-loaded", lambda model: model.explain()),
    "Model.certificate": ("fit-loaded", lambda model: model.certificate),
    "Model.certificate.promise": ("fit-loaded", lambda model: model.certificate.promise),
    "Model.rival": ("fit-loaded", lambda model: model.rival),
    "Model.shuffle_check": ("fit-shuffle_check", lambda model: model.shuffle_check),
    "Evaluation.metrics[]": ("fit-loaded", lambda model: model.evaluation.metrics["loss"]),
    "Evaluation.baseline": ("fit-loaded", lambda model: model.evaluation.baseline),
    "Evaluation.confusion": ("fit-loaded", lambda model: model.evaluation.confusion),
    "Evaluation.notes[]": ("result-evaluate", lambda evaluation: evaluation.notes[0]),
    "Table.schema": ("result-read-file", lambda table: table.schema),
    "Table.schema[]": ("result-read-file", lambda table: table.schema["plan"]),
    "select().selection": ("result-select-forward", lambda selected: selected.selection),
    "select().selection.chosen[]": ("result-select-forward", lambda selected: selected.selection.chosen[0]),
    "cluster().groups[]": ("result-cluster-k", lambda clusters: clusters.groups[0]),
    "TreeClassifier.nodes_[]": ("result-nodes", lambda nodes: nodes[0]),
}


def signature(function):
    """A new parameter with a default adds a key. Any other change alters a value."""
    parameters, required = {}, []
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        name = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, one.name)
        is_positional = one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
        parameters[name] = {"kind": one.kind.name, "place": place if is_positional else None}
        if one.default is not one.empty:
            parameters[name]["default"] = repr(one.default)
        elif name == one.name:
            required.append(name)
    return {"parameters": parameters, "required": sorted(required)}


def members(thing, *, methods=True):
    """What scikit-learn supplies must be there, but its signatures are not ours to keep."""
    found = {}
    for name in dir(thing):
        if name.startswith("_") or name in WORKING or name.endswith("_request"):
            continue
        member = getattr(thing, name)
        if not inspect.isroutine(member):
            found[name] = {}
        elif methods or name == "to_dict":
            is_own = (getattr(member, "__module__", None) or "").startswith("weald")
            found[name] = signature(member) if is_own else {}
    return found


def public_name(name):
    thing = getattr(weald, name)
    assert name in weald.__all__
    if name in RETURNED:
        return {"is_class": inspect.isclass(thing)}
    return {"call": signature(thing), "members": members(thing) if inspect.isclass(thing) else {}}


@cache
def _parser():
    """The one that `main` builds."""
    built, build = [], typer.main.get_command
    with mock.patch.object(typer.main, "get_command", lambda app: built.append(build(app)) or built[-1]):
        main(["--version"])
    return built[0]


def _command(words):
    return reduce(lambda command, word: command.get_command(None, word), words, _parser())


def command_words(*words):
    """Of this command and of each below it."""
    yield words
    if hasattr(command := _command(words), "list_commands"):
        for word in command.list_commands(None):
            yield from command_words(*words, word)


def flags(*words):
    arguments, options, required = [], {}, []
    for one in _command(words).params:
        shape = {"values": 0 if getattr(one, "is_flag", False) else one.nargs, "repeats": one.multiple}
        if one.default is not None and one.default is not False:  # else the Python call's default applies
            shape["default"] = one.default
        if one.param_type_name == "argument":
            arguments.append(shape | {"required": one.required})
        else:
            options |= dict.fromkeys([*one.opts, *one.secondary_opts], shape)
            required += [max(one.opts, key=len)] * one.required
    return {"arguments": arguments, "options": options, "required": sorted(required)}


@cache
def _made(job, inputs):
    return JOBS[job].run(inputs)


def describe(name, inputs):
    kind, _, rest = name.partition("-")
    if kind == "command":
        return flags(*rest.split("-")[1:])
    if kind == "result":
        job, reach = (RESULTS | VALUES)[rest]
        return members(reach(_made(job, inputs)), methods=rest in RESULTS)
    return signature(getattr(weald.dask, rest)) if kind == "dask" else public_name(rest)
