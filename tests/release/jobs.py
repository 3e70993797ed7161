"""Small seeded jobs, by name. A release records what each gives, so add jobs and never change one."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import weald

FOREST = {"trees": 5, "leaf_size": 5}
COSTS = {"costs": {"Yes": {"No": 5}}}
CALL = {"costs": {"Yes": {"No": 5, "call": 0.6}, "No": {"call": 0.6}}, "action": "call"}
ORDER = {"order": {"size": ["S", "M", "L"]}}
KINDS = ("size", "joined", "remark")
PRICES = {"prices": {"tenure": 2, "plan": 1, "usage": 5}}
SEEDED = {"random_state": 0, "n_jobs": 1}
ROUNDS = {"max_iter": 6, "max_depth": 2, "early_stopping": False, **SEEDED}
RULES = {
    "plain": {},
    "costs": CALL,
    "min_probability": {"min_probability": 0.75},
    "reject_cost": COSTS | {"reject_cost": 0.4},
    "min_handled": {"min_handled": 0.8},
    "certified": {"max_error": 0.45, "confidence": 0.8, "holdout": 0.4},
    "certified_share": {"max_error": 0.45, "min_handled": 0.5},
    "uncertified": {"max_error": 0.01},
}
IMPUTE = ("auto", "donors", "gaussian", "branches", "mean", "route")
FILTERS = ("mutual-info", "info-gain", "pearson", "spearman", "regression", "f-test", "chi2", "mrmr")
DIRECTIONS = ("forward", "backward", "floating", "add-drop", "exhaustive")


class Job(NamedTuple):
    run: Callable  # from Inputs to a public object
    form: str | None = None  # of an estimator's rows


def model(target, *columns, call=weald.fit, **options):
    def run(inputs):
        tested = {"test": inputs.new} if options.get("test") else {"folds": options.get("folds", 2)}
        return call(inputs.table(target, *columns), target, threads=1, **options | tested)

    return Job(run)


def fitted(estimator, form="dense", target="churn", **columns):
    def run(inputs):
        extra = {name: inputs.target(column) for name, column in columns.items()}
        return clone(estimator).fit(inputs.rows(form), inputs.target(target), **extra)

    return Job(run, form)


def then(job, step):
    return Job(lambda inputs: step(job.run(inputs), inputs), job.form)


def reloaded(thing, _):
    with TemporaryDirectory() as folder:
        thing.save(path := Path(folder, "model.weald"))
        return weald.load(path)


def refusal(call):
    def run(inputs):
        with pytest.raises(weald.WealdError) as caught, chdir(inputs.folder):
            call(inputs)
        return caught.value

    return Job(run)


def read_file(inputs):
    with chdir(inputs.folder):
        return weald.read("new.csv", target="churn", **ORDER)


def forest(**options):
    return weald.ForestClassifier(**{"n_estimators": 5, "min_samples_leaf": 5} | SEEDED | options)


def network(kind):
    return kind((4,), max_iter=15, **SEEDED)


def stepwise(estimator, **options):
    return weald.StepwiseSelector(estimator, **{"n_features_to_select": 2, "cv": 2} | SEEDED | options)


def pixels(**options):
    classifier = weald.PixelClassifier(4, scales=(1, 2), **{"folds": 2} | SEEDED | options)
    return fitted(classifier, "image", "labels")


# "tune" and "auto" get no ordinal column, which release 9234fc9 coded wrongly for them.
MODELS = {
    **{f"rule-{name}": model("churn", **FOREST, **rule) for name, rule in RULES.items()},
    **{f"impute-{method}": model("churn", **FOREST, impute=method) for method in IMPUTE[1:]},
    "impute-branches-numeric": model("spend", **FOREST, impute="branches"),
    "forest-leaf_size_chosen": model("churn", trees=8),
    "forest-numeric": model("spend", trees=8, interval=0.8),
    "forest-three_classes": model("tier", **FOREST, min_handled=0.7),
    "forest-every_kind": model("churn", *KINDS, **FOREST, **ORDER),
    "bagging": model("churn", learner="bagging", **FOREST),
    "tree": model("churn", learner="tree", **COSTS),
    "tree-numeric": model("spend", learner="tree"),
    "knn": model("churn", learner="knn"),
    "knn-numeric": model("spend", learner="knn"),
    "knn-every_kind": model("churn", *KINDS, learner="knn", **ORDER),
    "linear": model("churn", learner="linear", max_error=0.45),
    "linear-numeric": model("spend", learner="linear"),
    "linear-every_kind": model("tier", *KINDS, learner="linear", **ORDER),
    "network": model("churn", learner="network"),
    "network-numeric": model("spend", learner="network"),
    "auto": model("churn", learner="auto", trees=5),
    "tune-forest": model("churn", trees=5, tune=True),
    "tune-linear": model("spend", learner="linear", tune=True),
    "tune-knn": model("churn", learner="knn", tune=True),
    "bag-linear": model("churn", learner="linear", bag=2),
    "bag-tree-numeric": model("spend", learner="tree", leaf_size=10, bag=3),
    "pca-forest": model("churn", **FOREST, pca=2),
    "pca-linear-numeric": model("spend", learner="linear", pca=0.9),
    "own-forest": model("churn", learner=forest()),
    "own-tree-numeric": model("spend", learner=weald.TreeRegressor(max_depth=3)),
    "own-network": model("churn", learner=network(weald.NetworkClassifier)),
    "sklearn": model("churn", learner=GaussianNB()),
    "sklearn-numeric": model("spend", learner=Ridge()),
    "transformer": model("churn", **FOREST, transformer=StandardScaler()),
    "group": model("churn", "branch", **FOREST, group="branch", max_error=0.45),
    "group-linear": model("spend", "branch", learner="linear", group="branch"),
    "time": model("churn", "joined", **FOREST, time="joined", min_handled=0.8),
    "time-numeric": model("spend", "joined", **FOREST, time="joined"),
    "weight": model("churn", "weight", **FOREST, weight="weight", min_handled=0.8),
    "repeats": model("churn", **FOREST, repeats=2, folds=3, seed=7),
    "test": model("churn", **FOREST, test=True),
    "shuffle_check": model("churn", **FOREST, shuffle_check=True),
    "loaded": then(model("churn", **FOREST, **CALL, max_error=0.45), reloaded),
    "select-filter-prices": model("churn", **FOREST, select="f-test", **PRICES),
    "select-nothing": model("age", **FOREST, select="pearson"),
    "select-substitutes": model("churn", "months", **FOREST, select="mrmr", max_columns=2, force="noise"),
    "select-tree": model("churn", **FOREST, select="tree"),
    "select-importance": model("churn", **FOREST, select="importance"),
    "select-shadow": model("spend", **FOREST, select="shadow"),
    "select-auto": model("churn", **FOREST, select="auto"),
    "select-sklearn": model("spend", learner="linear", select=SelectKBest(k=2)),
    "select-forward-forest": model("churn", **FOREST, select="forward"),
    "select-forward-linear": model("spend", learner="linear", select="forward", **PRICES),
    "select-forward-knn": model("churn", learner="knn", select="forward"),
    "select-forward-sklearn": model("churn", learner=GaussianNB(), select="forward", max_columns=2),
}

ESTIMATORS = {
    **{f"ForestClassifier-{form}": fitted(forest(), form) for form in ("gaps", "sparse", "frame", "pandas")},
    "ForestClassifier-oob": fitted(forest(n_estimators=15, oob_score=True), target="tier", groups="branch"),
    "ForestClassifier-votes": fitted(forest(voting="hard", warm_start=True), sample_weight="weight"),
    "ForestRegressor": fitted(
        weald.ForestRegressor(15, max_depth=3, oob_score=True, **SEEDED), "frame", "spend"
    ),
    "ForestClassifier-outputs": fitted(forest(), target=["churn", "tier"]),
    "ForestRegressor-absolute_error": fitted(
        weald.ForestRegressor(5, criterion="absolute_error", max_depth=3, **SEEDED), target="spend"
    ),
    "BoostedClassifier": fitted(weald.BoostedClassifier(**ROUNDS), "frame", "tier"),
    "BoostedRegressor": fitted(
        weald.BoostedRegressor(monotonic_cst=[1, 0, 0, 0, 1], **ROUNDS), "gaps", "spend"
    ),
    "TreeClassifier": fitted(weald.TreeClassifier(max_depth=3, **SEEDED), "frame"),
    **{
        f"TreeClassifier-{pruning}": fitted(weald.TreeClassifier(pruning=pruning, **SEEDED), "gaps")
        for pruning in ("cost-complexity", "reduced-error")
    },
    "TreeRegressor": fitted(weald.TreeRegressor(ccp_alpha=5.0, **SEEDED), "gaps", "spend"),
    "NetworkClassifier-network": fitted(network(weald.NetworkClassifier), "frame", "tier"),
    "NetworkRegressor-network": fitted(network(weald.NetworkRegressor), "sparse", "spend"),
    **{
        f"DecisionClassifier-{name}": fitted(
            weald.DecisionClassifier(forest(), random_state=0, **rule), "frame"
        )
        for name, rule in RULES.items()
    },
    "DecisionClassifier-sklearn": fitted(
        weald.DecisionClassifier(GaussianNB(), cv=3, max_error=0.6, random_state=0),
        target="tier",
        groups="branch",
    ),
    "DecisionClassifier-screening": fitted(
        weald.DecisionClassifier(forest(), min_sensitivity=0.5, prevalence=0.1, random_state=0), "frame"
    ),
    "DecisionClassifier-weights": fitted(
        weald.DecisionClassifier(forest(), cv=2, min_handled=0.8, random_state=0), sample_weight="weight"
    ),
    **{
        f"MarginalizingClassifier-{method}": fitted(
            weald.MarginalizingClassifier(forest(), method=method, **SEEDED), "frame"
        )
        for method in IMPUTE
    },
    **{
        f"MarginalizingClassifier-sklearn-{form}": fitted(
            weald.MarginalizingClassifier(GaussianNB(), **SEEDED), form
        )
        for form in ("dense", "gaps", "frame")
    },
    "MarginalizingClassifier-pipeline": fitted(
        weald.MarginalizingClassifier(make_pipeline(weald.TableCoder(), GaussianNB()), **SEEDED), "frame"
    ),
    **{f"FilterSelector-{method}": fitted(weald.FilterSelector(method, **SEEDED)) for method in FILTERS},
    "ImportanceSelector": fitted(weald.ImportanceSelector(n_estimators=8, **SEEDED), "frame"),
    "ShadowSelector": fitted(weald.ShadowSelector(n_estimators=8, max_iter=10, **SEEDED), "gaps", "spend"),
    **{
        f"StepwiseSelector-{direction}": fitted(
            stepwise(LinearRegression(), direction=direction), target="spend"
        )
        for direction in DIRECTIONS
    },
    "StepwiseSelector-forest": fitted(stepwise(forest(n_estimators=15)), "frame"),
    "StepwiseSelector-knn": fitted(stepwise(KNeighborsClassifier())),
    "StepwiseSelector-logistic": fitted(stepwise(LogisticRegression())),
    "StepwiseSelector-refits": fitted(stepwise(GaussianNB(), n_features_to_select="best"), groups="branch"),
    "PercentileCoder": fitted(weald.PercentileCoder(), "ordinal"),
    "ThermometerCoder": fitted(weald.ThermometerCoder(), "ordinal"),
    "TableCoder-linear": fitted(weald.TableCoder(**ORDER), "kinds"),
    "TableCoder-trees": fitted(weald.TableCoder("trees", **ORDER), "kinds"),
    "TableCoder-percentile": fitted(
        weald.TableCoder(codings={"size": "percentile", "tenure": "percentile"}, **ORDER), "kinds"
    ),
    "TableCoder-array": fitted(weald.TableCoder(), "gaps"),
    "PixelClassifier-pixels": pixels(spacing="1,1um", costs={2: {1: 2}}, min_handled=0.9),
    "PixelClassifier-pixels-select": pixels(select="f-test", max_columns=3, folds=0),
    "PixelClassifier-pixels-loaded": then(pixels(min_probability=0.7), reloaded),
}

RESULTS = {
    "read-file": Job(read_file),
    "read-frame": Job(lambda inputs: weald.read(inputs.new).take([3, 1])),
    "evaluation": then(MODELS["rule-costs"], lambda model, _: model.evaluation),
    "explanation": then(MODELS["tree"], lambda model, _: model.explain()),
    "evaluate": then(MODELS["rule-plain"], lambda model, inputs: model.evaluate(inputs.new, max_error=0.5)),
    "evaluate-numeric": then(MODELS["linear-numeric"], lambda model, inputs: model.evaluate(inputs.new)),
    "select-filter": model(
        "churn", "months", call=weald.select, **FOREST, method="f-test", **COSTS, **PRICES
    ),
    "select-forward": model("spend", call=weald.select, learner="linear", method="forward"),
    "cluster": Job(lambda inputs: weald.cluster(inputs.table("spend"), threads=1)),
    "cluster-k": Job(lambda inputs: weald.cluster(inputs.table("joined"), k=3, seed=1, threads=1)),
    "events": Job(
        lambda inputs: weald.events(
            inputs.train.select("branch", "joined", "spend", "plan"),
            id="branch",
            time="joined",
            cutoff="2020-09-30",
            horizon=30,
            where={"plan": "monthly"},
        )
    ),
    "monitor": then(MODELS["rule-costs"], lambda model, inputs: model.monitor(inputs.train)),
    "compare": then(MODELS["rule-plain"], lambda model, inputs: weald.compare(model, model, inputs.new)),
    "nodes": Job(lambda inputs: ESTIMATORS["TreeClassifier"].run(inputs).nodes_),
    "error": refusal(lambda inputs: weald.fit(inputs.table("churn"), "churn", learner="knn", leaf_size=3)),
    "error-model_file": refusal(lambda _: weald.load("new.csv")),
    "error-infinite": refusal(lambda _: forest().fit([[0.0], [float("inf")]], [0, 1])),
}


def on_cluster(run, form=None):
    def clustered(inputs):
        from distributed import Client, LocalCluster

        loopback = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
        with (
            TemporaryDirectory() as folder,
            LocalCluster(
                n_workers=1,
                threads_per_worker=1,
                processes=False,
                local_directory=folder,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                **loopback,
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            return run(inputs, client, Path(folder))

    return Job(clustered, form)


def sharded_model(target, **options):
    def run(inputs, client, folder):
        (parts := folder / "parts").mkdir()
        for number, part in enumerate(inputs.table(target).iter_slices(50)):
            part.write_parquet(parts / f"{number}.parquet")
        return weald.fit(parts, target, dask=client, shards=2, trees=6, leaf_size=5, threads=1, **options)

    return on_cluster(run)


def sharded_forest(inputs, client, _):
    import dask.array as da

    X, y = (da.from_array(values, 50) for values in (inputs.rows("gaps"), inputs.target("churn") == "Yes"))
    return weald.dask.fit(client, forest(n_estimators=6), X, y, shards=2)


JOBS = {
    **{f"fit-{name}": job for name, job in MODELS.items()},
    **{f"estimator-{name}": job for name, job in ESTIMATORS.items()},
    **{f"result-{name}": job for name, job in RESULTS.items()},
    # Last, since importing Dask changes how errors are pickled.
    "dask-certified": sharded_model("churn", max_error=0.45, **COSTS),
    "dask-numeric": sharded_model("spend"),
    "dask-ForestClassifier": on_cluster(sharded_forest, "gaps"),
}
