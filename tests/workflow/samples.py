"""Small generated tables whose true structure is known."""

import numpy as np
import polars as pl


def customers(rows=400, seed=0):
    """Churn depends on plan and tenure, and spend on plan and usage. Nothing depends on noise."""
    rng = np.random.default_rng(seed)
    plan = rng.choice(["monthly", "yearly", "family"], rows)
    tenure = rng.integers(1, 60, rows)
    usage = rng.gamma(4, 5, rows).round(2)
    risk = 1 / (1 + np.exp(tenure / 8 - 1 - 3 * (plan == "monthly")))
    return pl.DataFrame(
        {
            "customer_id": [f"C{seed}-{number:05}" for number in range(rows)],
            "plan": plan.tolist(),
            "tenure": tenure,
            "usage": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, usage), nan_to_null=True),
            "noise": rng.normal(size=rows).round(3),
            "churn": np.where(rng.random(rows) < risk, "Yes", "No").tolist(),
            "spend": (2 * usage + 20 * (plan == "family") + rng.normal(0, 5, rows)).round(2),
        }
    )


def churn_table(rows=400, seed=0):
    return customers(rows, seed).drop("spend")


def spend_table(rows=400, seed=0):
    return customers(rows, seed).drop("churn")
