import sys
from pathlib import Path

import pytest

import weald
from weald.trees.gpu.forest import DeviceForest

pl = pytest.importorskip("polars")

from polars.testing import assert_frame_equal  # noqa: E402

from tests.workflow.samples import churn_table, spend_table  # noqa: E402
from weald.cli import main  # noqa: E402


@pytest.mark.parametrize(("table", "target"), [(churn_table, "churn"), (spend_table, "spend")])
def test_a_model_decides_alike_on_both_devices(cupy, table, target, monkeypatch):
    model, launches, predict = (
        weald.fit(table(150), target=target, trees=5, folds=2),
        [],
        DeviceForest.predict,
    )
    monkeypatch.setattr(
        DeviceForest, "predict", lambda *given, **named: launches.append(1) or predict(*given, **named)
    )
    new = table(60, seed=1).with_columns(pl.when(pl.col("tenure") > 9).then("tenure"))  # gaps to average over
    on_cpu = model.predict(new)
    assert not launches
    assert_frame_equal(model.predict(new, device="cuda"), on_cpu, check_exact=True)
    assert len(launches) > 1


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    churn_table(100).write_csv("rows.csv")

    def predict(device, **options):
        weald.fit("rows.csv", target="churn", folds=2, **options).save("churn.weald")
        status = main(f"predict churn.weald rows.csv -o {device}.csv --device {device}".split())
        return status, " ".join(capsys.readouterr().err.split())

    return predict


def test_the_command_writes_the_same_file(cupy, predict):
    assert predict("cuda", trees=5)[0] == predict("cpu", trees=5)[0] == 0
    assert Path("cuda.csv").read_bytes() == Path("cpu.csv").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"), [({"trees": 5}, "needs CuPy"), ({"learner": "linear"}, "learner is 'linear'")]
)
def test_the_command_refuses_before_it_writes(predict, options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    status, said = predict("cuda", **options)
    assert status == 2
    assert message in said
    assert not Path("cuda.csv").exists()


def test_cuda_and_dask_together_are_refused():
    model = weald.fit(churn_table(100), target="churn", folds=2, trees=5)
    with pytest.raises(weald.WealdError, match="Choose one"):
        model.predict(churn_table(10), device="cuda", dask="local")
