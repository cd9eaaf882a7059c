"""Write fraud.parquet into the current folder: a million SYNTHETIC payments, scored by an old and a new model.

0.5% of all payments are fraud. Every fraud is kept, and one genuine payment in four, with the weight 4.
"""

import duckdb
import numpy as np

ROWS, PREVALENCE, GENUINE_WEIGHT = 1_000_000, 0.005, 4
rng = np.random.default_rng(0)

fraud = rng.random(ROWS) < PREVALENCE / (PREVALENCE + (1 - PREVALENCE) / GENUINE_WEIGHT)
country = rng.choice(4, ROWS, p=[0.5, 0.3, 0.19, 0.01])
shared_noise = rng.normal(size=ROWS)


def probability(separation: np.ndarray | float) -> np.ndarray:
    """The calibrated risk from a normal signal whose mean is `separation` higher in frauds."""
    signal = separation * fraud + 0.8 * shared_noise + 0.6 * rng.normal(size=ROWS)
    return 1 / (1 + (1 - PREVALENCE) / PREVALENCE * np.exp(-separation * (signal - separation / 2)))


# The new model is better everywhere except in the smallest market, where it is no different.
columns = {
    "fraud": fraud,
    "country": country,
    "old": probability(2.2),
    "new": probability(np.where(country < 3, 2.6, 2.2)),
}
with duckdb.connect() as database:
    database.register("payments", columns)
    database.sql(
        f"""SELECT fraud, ['US', 'JP', 'DE', 'NZ'][country + 1] AS country, old, new,
                   IF(fraud, 1, {GENUINE_WEIGHT}) AS weight FROM payments"""
    ).write_parquet("fraud.parquet")
