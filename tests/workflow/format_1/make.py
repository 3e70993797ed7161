"""Made the model files in this folder, and what they predict. Run: python -m tests.workflow.format_1.make

They stand for the files that users have saved, so they are never made again once a release has read them.
A new format gets a new folder.
"""

from pathlib import Path

import weald
from tests.workflow.samples import churn_table, customers, spend_table

HERE = Path(__file__).parent


def main():
    costs = {"Yes": {"No": 5, "call": 0.6}, "No": {"call": 0.6}}
    models = {
        "forest": weald.fit(
            churn_table(120), target="churn", costs=costs, action="call", trees=5, leaf_size=5
        ),
        "numeric": weald.fit(spend_table(120), target="spend", trees=5, leaf_size=5),
        "tree": weald.fit(churn_table(120), target="churn", learner="tree", leaf_size=10),
    }
    customers(12, seed=1).write_csv(HERE / "rows.csv")
    for name, model in models.items():
        model.save(HERE / f"{name}.weald")
        model.predict(HERE / "rows.csv").drop("flags").write_csv(HERE / f"{name}.csv")


if __name__ == "__main__":
    main()
