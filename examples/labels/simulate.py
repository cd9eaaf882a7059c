"""Simulate a moderation model's answers: comments.csv to choose thresholds on, and later.csv to check them."""

import csv
from pathlib import Path

import numpy as np

LABELS = {"toxic": (-2.0, 2.5), "spam": (-3.0, 3.0), "threat": (-4.0, 1.6)}
"""The mean and the spread of each label's logit."""

random = np.random.default_rng(0)
for name in ("comments.csv", "later.csv"):
    rudeness, columns = random.normal(size=5000), {}
    for label, (mean, spread) in LABELS.items():
        prob = 1 / (1 + np.exp(-mean - spread * (0.6 * rudeness + 0.8 * random.normal(size=5000))))
        columns |= {label: (random.random(5000) < prob).astype(int), f"p_{label}": prob.round(5)}
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
