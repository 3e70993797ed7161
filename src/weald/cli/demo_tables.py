"""The demos' tables. Each has an identifier first and its target last."""

import numpy as np
import polars as pl


def patients() -> pl.DataFrame:
    """The Wisconsin diagnostic table (Wolberg, Street and Mangasarian), as scikit-learn ships it."""
    from sklearn.datasets import load_breast_cancer

    bundle = load_breast_cancer()
    return pl.DataFrame(bundle.data, schema=bundle.feature_names.tolist(), orient="row").select(
        _identifiers("patient_id", "P", len(bundle.data)),
        pl.all(),
        pl.Series("diagnosis", bundle.target_names[bundle.target].tolist()),
    )


def digits() -> pl.DataFrame:
    """Handwritten digits of 8 by 8 pixels (Alpaydin and Kaynak), as scikit-learn ships them."""
    from sklearn.datasets import load_digits

    bundle = load_digits()
    return pl.DataFrame(bundle.data.astype(int), schema=bundle.feature_names, orient="row").select(
        _identifiers("scan_id", "S", len(bundle.data)), pl.all(), pl.Series("digit", bundle.target)
    )


def customers(count: int = 4000) -> pl.DataFrame:
    """Made up. `region` and `age` have no bearing on who leaves, and a blank `survey` is a bad sign."""
    random = np.random.default_rng(0)
    contract = random.choice(["monthly", "one year", "two years"], count, p=[0.55, 0.25, 0.2])
    is_monthly, mood = contract == "monthly", random.normal(size=count)
    months = np.ceil(random.gamma(1.5, np.where(is_monthly, 12, 25))).astype(int)
    internet = random.choice(["fibre", "copper", "phone only"], count, p=[0.45, 0.35, 0.2])
    bill = (25 + 45 * (internet == "fibre") + 20 * (internet == "copper") + random.gamma(2, 6, count)).round(
        2
    )
    calls = random.poisson(np.exp(-0.6 * mood))
    answered = random.random(count) < 0.7 + 0.25 * np.tanh(mood)
    survey = np.where(answered, np.clip(np.round(3.3 + mood + random.normal(0, 0.6, count)), 1, 5), np.nan)
    risk = (
        -3.6
        + is_monthly * (1.3 + 1.6 * (months <= 6) + 1.2 * (bill > 80))
        + 2.2 * ((months == 12) | (months == 24)) * ~is_monthly
        + 1.2 * (calls >= 3)
        - 0.9 * mood
    )
    return pl.DataFrame(
        {
            "customer_id": _identifiers("", "C", count),
            "contract": contract,
            "months": months,
            "internet": internet,
            "monthly_bill": bill,
            "support_calls": calls,
            "survey": pl.Series(survey, nan_to_null=True).cast(pl.Int8),
            "region": random.choice(["north", "south", "east", "west"], count),
            "age": random.integers(18, 85, count),
            "Churn": np.where(random.logistic(size=count) < risk, "Yes", "No"),
        }
    )


def _identifiers(name: str, letter: str, count: int) -> pl.Series:
    return pl.Series(name, [f"{letter}{number:0{len(str(count))}}" for number in range(1, count + 1)])
