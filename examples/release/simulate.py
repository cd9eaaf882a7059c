"""Write SIMULATED payments into the current folder: eight weeks with three models' scores, and the logs that follow.

The candidate is better than the live model, except on payments from the app in Japan, where a feature is broken. The
mended model is the candidate without that fault. The odds of both are ten times too high, as after undersampling.
"""

import duckdb
import numpy as np

PAYMENTS, CUSTOMERS, PREVALENCE = 80_000, 30_000, 0.03
rng = np.random.default_rng(0)

customer = rng.integers(CUSTOMERS, size=PAYMENTS)
country = rng.choice(["US", "JP", "DE"], CUSTOMERS, p=[0.5, 0.25, 0.25])[customer]
channel = rng.choice(["web", "app", "shop"], PAYMENTS, p=[0.45, 0.3, 0.25])
day = np.sort(rng.integers(56, size=PAYMENTS))
fraud = rng.random(PAYMENTS) < PREVALENCE * rng.gamma(0.5, 2, CUSTOMERS)[customer]
outcome = np.where(fraud, rng.choice(["fraud", "chargeback"], PAYMENTS), "genuine")
shared_noise = 0.5 * rng.normal(size=CUSTOMERS)[customer] + 0.7 * rng.normal(size=PAYMENTS)


def probability(separation: float, odds_factor: float = 1) -> np.ndarray:
    """The risk from a normal signal of variance 1, whose mean is `separation` higher in frauds."""
    signal = separation * fraud + shared_noise + 0.51 * rng.normal(size=PAYMENTS)
    odds = odds_factor * PREVALENCE / (1 - PREVALENCE) * np.exp(separation * (signal - separation / 2))
    return odds / (1 + odds)


live, mended = probability(2.0), probability(2.6, odds_factor=10)
candidate = np.where((country == "JP") & (channel == "app"), rng.permutation(mended), mended)
columns = {
    "number": np.arange(PAYMENTS),
    "customer": customer,
    "day": day,
    "country": country,
    "channel": channel,
    "amount": rng.lognormal(3.5, 1, PAYMENTS).round(2),
    "outcome": outcome,
    "live": live,
    "candidate": candidate,
    "mended": mended,
}
with duckdb.connect() as database:
    database.register("simulated", columns)
    database.sql("CREATE TABLE rows AS SELECT 'T' || number AS payment, * FROM simulated")
    database.sql(
        """SELECT payment, 'C' || customer AS customer, DATE '2025-03-03' + day::INTEGER AS day,
                  country, channel, amount, outcome FROM rows"""
    ).write_csv("payments.csv")
    database.sql("SELECT payment, round(live, 6) AS p FROM rows ORDER BY hash(payment)").write_csv("live.csv")
    for model in ("candidate", "mended"):
        database.sql(f"SELECT payment, {model} AS p FROM rows ORDER BY hash(payment)").write_parquet(f"{model}.parquet")

# After the release come twelve weeks of logs. From the eighth, a third of the frauds have learnt to look genuine.
SERVED = 120_000
day, customer = np.sort(rng.integers(84, size=SERVED)), rng.integers(CUSTOMERS, size=SERVED)
fraud = rng.random(SERVED) < PREVALENCE
signal = 2.6 * (fraud & ((day < 49) | (rng.random(SERVED) > 1 / 3))) + rng.normal(size=SERVED)
odds = 10 * PREVALENCE / (1 - PREVALENCE) * np.exp(2.6 * (signal - 1.3))
logs = {"number": PAYMENTS + np.arange(SERVED), "customer": customer, "day": day, "fraud": fraud, "odds": odds}
with duckdb.connect() as database:
    database.register("logs", logs)
    database.sql(
        """SELECT 'T' || number AS payment, 'C' || customer AS customer, DATE '2025-04-28' + day::INTEGER AS day,
                  round(odds / (1 + odds), 6) AS p FROM logs"""
    ).write_csv("served.csv")
    # An outcome is known after two weeks.
    database.sql("SELECT 'T' || number AS payment, fraud FROM logs WHERE day < 70").write_csv("outcomes.csv")
