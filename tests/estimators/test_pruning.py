import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from weald import TreeClassifier, TreeRegressor


def two_rules_and_noise(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 5))
    return X, ((X[:, 0] > 0.5) & (X[:, 1] > 0.3)) ^ (rng.random(n_rows) < 0.15)


@pytest.mark.parametrize(
    "limit",
    [
        {"ccp_alpha": 0.05},
        {"ccp_alpha": 1.0},
        {"max_leaf_nodes": 17},
        {"min_impurity_decrease": 0.1},
        {"max_depth": 3},
    ],
    ids=str,
)
def test_limits_mean_what_they_do_in_scikit_learn(limit):
    X, y = make_friedman1(400, noise=1, random_state=0)
    X = X.astype(np.float32)
    ours, theirs = (
        kind(min_samples_leaf=4, **limit).fit(X, y) for kind in (TreeRegressor, DecisionTreeRegressor)
    )
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(("pruning", "most_leaves"), [("cost-complexity", 6), ("reduced-error", 60)])
def test_pruning_keeps_the_rules_and_drops_the_noise(kind, pruning, most_leaves):
    train, test = two_rules_and_noise(2000, 0), two_rules_and_noise(2000, 1)
    whole, pruned = kind().fit(*train), kind(pruning=pruning, random_state=0).fit(*train)
    assert 3 <= pruned.get_n_leaves() <= most_leaves < whole.get_n_leaves() / 4
    assert pruned.score(*test) > whole.score(*test) + 0.07


def test_the_chosen_strength_reproduces_the_tree():
    X, y = two_rules_and_noise(1000, 0)
    chosen = TreeClassifier(pruning="cost-complexity", random_state=0).fit(X, y)
    assert TreeClassifier(ccp_alpha=chosen.ccp_alpha_).fit(X, y).nodes_ == chosen.nodes_


def test_pruning_on_given_rows_matches_a_recursive_reference():
    (X, y), (X_held, y_held) = two_rules_and_noise(400, 0), two_rules_and_noise(300, 1)
    tree = TreeClassifier().fit(X, y)
    nodes = tree.nodes_

    def errors_and_leaves(node, rows):
        as_leaf = (y_held[rows] != np.argmax(node.value)).sum(), 1
        if node.left is None:
            return as_leaf
        left = X_held[rows, node.feature] <= node.threshold
        below = np.add(
            errors_and_leaves(nodes[node.left], rows[left]), errors_and_leaves(nodes[node.right], rows[~left])
        )
        return min(as_leaf, tuple(below))

    tree.prune(X_held, y_held)
    assert ((tree.predict(X_held) != y_held).sum(), tree.get_n_leaves()) == errors_and_leaves(
        nodes[0], np.arange(300)
    )


@pytest.mark.parametrize("pruning", ["cost-complexity", "reduced-error"])
@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_too_few_rows_to_hold_any_out(pruning, n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) % 2
    np.testing.assert_allclose(
        TreeClassifier(pruning=pruning, random_state=0).fit(X, y).predict_proba(X).sum(axis=1), 1
    )
