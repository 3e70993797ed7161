"""What each release recorded, and the comparison with it.

A release has a folder here, named by its commit, with the `make.py` that filled it. These tests use only
public names, so that they hold whatever happens to the modules behind them.
"""

import json
import lzma
import math
import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

RELEASES = sorted(script.parent for script in Path(__file__).parent.glob("*/make.py"))
# Another processor may order a sum differently. On the one that recorded, WEALD_EXACT=1 asks for every bit.
EXACT = os.environ.get("WEALD_EXACT") == "1"
# In release 9234fc9, `select` scored a job differently from `fit`. Those figures were wrong, so may change.
SELECT_SCORES = re.compile(r"/(metrics|baseline|confusion|curves|by_class|interval)\b")
# It claimed a saving for a rule that referred cases at no cost, and printed the baseline beside it.
FREE_SAVING = r"/baseline/(loss|saving)/"
# Learners other than trees gave importance to noise.
NOISY_IMPORTANCES = r"^/explain/(importances|columns)/|/arrays/learner/importances$"
# Its cross-validated intervals were too narrow, and so were the verdicts that rest on them too sure.
NARROW_INTERVALS = (
    r"/(metrics|by_class|saving|rival|score|calibration|coverage|selection)/(.*/)?(low|high)(/\d+)?$"
    r"|/(rival/verdict|beats_luck)$"
)
# Chances that tie on one processor differ in their last bit on another, which moves steps and bins.
TIED_STEPS = r"/curves/(roc|precision_recall|error_reject)/|/summary/scores/"
TIED_AUC = 1e-3


@cache
def recorded(release, kind):
    return json.loads(lzma.decompress((release / f"{kind}.json.xz").read_bytes()))


def record(release, kind, values):
    with lzma.open(release / f"{kind}.json.xz", "xt") as file:
        json.dump(values, file)


def each_recorded(kind):
    cases = [
        pytest.param(release, name, id=f"{release.name}-{name}")
        for release in RELEASES
        for name in recorded(release, kind)
    ]
    return pytest.mark.parametrize(("release", "name"), cases)


def differences(then, now, tolerance=1e-9, where=""):
    """Each place where `now` breaks with `then`.

    A mapping may gain keys, and a command optional arguments. A printed text may gain figures, or lose their
    repeats. Messages may change.
    """
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from differences(value, now[key], tolerance, f"{where}/{key}")
            else:
                yield f"{where}/{key}", "is gone"
    elif where.endswith("/notes") and _has_gained(then, now, _is_new_note):
        yield from differences(then, [note for note in now if not _is_new_note(note)], tolerance, where)
    elif where.endswith("/reasons/columns") and len(now) > len(then):  # more may follow the release's
        yield from differences(then, now[: len(then)], tolerance, where)
    elif where.endswith("/trials") and _has_gained(then, now, _is_new_trial):
        yield from differences(then, [trial for trial in now if not _is_new_trial(trial)], tolerance, where)
    elif where.endswith("/text") and isinstance(now, list):
        rest = iter(now)
        if lost := next((figure for figure in dict.fromkeys(then or []) if figure not in rest), None):
            yield where, f"no longer shows {lost} in its place: was {then} and is {now}"
    elif where.endswith("/arguments") and len(now) > len(then) and not now[-1]["required"]:
        yield from differences(then, now[:-1], tolerance, where)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, tolerance, f"{where}/{place}")
    elif not _same(then, now, 0 if EXACT else tolerance, where):
        yield where, f"was {then!r:.200} and is {now!r:.200}"


def _has_gained(then, now, is_new):
    return isinstance(now, list) and any(map(is_new, now)) and not any(map(is_new, then or ()))


def _is_new_note(note):
    """Release 9234fc9 did not look for these."""
    return note["kind"] == "dominant_column"


def _is_new_trial(trial):
    """Release 9234fc9 did not race these."""
    return isinstance(trial, dict) and trial.get("learner") in ("boosted", "additive")


def _same(then, now, tolerance, where):
    if type(then) is not type(now):
        return False
    if where.endswith("/format_version"):
        return now >= then
    if re.search(r"/version$|/versions/", where):  # of weald, and of its libraries
        return True
    if isinstance(then, float):
        tolerance = TIED_AUC if where.endswith("/auc/value") and not EXACT else tolerance
        return math.isclose(then, now, rel_tol=tolerance, abs_tol=tolerance)
    if isinstance(then, str) and re.fullmatch("[0-9a-f]{64}", then):  # of an array, or of the manifest
        return then == now or not EXACT or where.endswith("/sha256")
    if isinstance(then, str) and " " in then:
        return then == now or where.endswith("/message") or then.endswith(".") or "--" in then
    return then == now


def corrections(then, *, is_select=False, is_refitted=True):
    """The places in a record whose figures were wrong. What a release pickled only prints differently."""
    evaluations = [one for one in _mappings(then) if "origin" in one]
    refers = any(one["metrics"].get("handled", {"value": 1})["value"] < 1 for one in evaluations)
    is_free = refers and not any(one.get("reject_cost") for one in _mappings(then))
    if not is_refitted:
        return re.compile(FREE_SAVING) if is_free else None
    patterns = [SELECT_SCORES.pattern] * is_select + [FREE_SAVING] * is_free
    learner = then.get("to_dict", {}).get("learner", {}).get("kind", "forest")
    patterns += [NOISY_IMPORTANCES] * (learner not in ("forest", "bagging", "tree"))
    patterns += [TIED_STEPS] * (not EXACT)
    patterns += [NARROW_INTERVALS] * any(one["origin"] == "out of fold" for one in evaluations)
    return re.compile("|".join(patterns)) if patterns else None


def _mappings(value):
    if isinstance(value, dict):
        yield value
        for item in value.values():
            yield from _mappings(item)


def _numbers(value, where=""):
    if isinstance(value, dict) and {"saving", "loss"} <= value.keys() and (loss := value["loss"]["value"]):
        yield f"{where}/saving/share", abs(value["saving"]["value"] / loss)  # printed, but not recorded
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(item, f"{where}/{key}")
    elif isinstance(value, float):
        yield where, abs(value)


def _shows(figure, number):
    """Whether a printed `figure` could be `number`, or its percentage, rounded."""
    printed, places = float(figure.replace(",", "")), len(figure.partition(".")[2])
    return any(abs(printed - scale * number) <= 0.51 * 10**-places for scale in (1, 100))


def assert_kept(then, now, tolerance=1e-9, corrected=None):
    """Values at the places that `corrected` matches may differ, in print too, but their keys must stay."""
    if corrected and then.get("text"):
        wrong = [number for where, number in _numbers(then) if corrected.search(where)]
        right = [figure for figure in then["text"] if not any(_shows(figure, one) for one in wrong)]
        then = then | {"text": right}
    found = [
        f"{where} {what}"
        for where, what in differences(then, now, tolerance)
        if what == "is gone" or not (corrected and corrected.search(where))
    ]
    assert not found, "\n".join([f"{len(found)} differences from the release:", *found[:20]])


def assert_alike(then, now):
    """For a job whose method has improved: every key is kept, and each headline stays inside its interval."""
    lost = [where for where, what in differences(then, now) if what == "is gone"]
    assert not lost
    for one, other in zip(_evaluations(then), _evaluations(now), strict=True):
        for name in one.keys() & {"loss", "auc", "rmse"}:
            if None not in one[name].values():
                assert abs(other[name]["value"] - one[name]["value"]) <= one[name]["high"] - one[name]["low"]
    if isinstance(then.get("predict_proba"), list):
        assert np.corrcoef(np.ravel(then["predict_proba"]), np.ravel(now["predict_proba"]))[0, 1] > 0.8


def _evaluations(value):
    return [one["metrics"] for one in _mappings(value) if "origin" in one]


def tolerance_for(name):
    """Networks, neighbours and images work in single precision, where processors differ sooner."""
    return 1e-4 if any(word in name for word in ("network", "knn", "auto", "pixels", "cluster")) else 1e-9
