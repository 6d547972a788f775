"""A frame with each kind of column, for the estimators' tests."""

import numpy as np
import pandas as pd


def generate_customers(row_count, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": rng.integers(5, size=row_count),
            "plan": pd.Categorical(rng.choice([10, 20, 30], row_count)),
            "home city": rng.choice(["Oslo", "Lima", "Pune", None], row_count),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(600, size=row_count), "D"),
            "spend": np.where(rng.random(row_count) < 0.2, np.nan, rng.random(row_count)).astype(np.float32),
            "y": rng.random(row_count) < 0.5,
        },
        index=rng.choice(["a", "b"], row_count),
    )


def compute_churn(customers):
    is_recent_and_basic = (customers["joined"] >= "2025-01-01") & (customers["plan"] == 20)
    is_inactive = customers["spend"].isna() & (customers["home city"] == "Oslo")
    return (is_recent_and_basic | is_inactive).rename("churned")
