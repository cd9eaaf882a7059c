"""Whether the interval in a report's opening sentence covers the true value of the model that it calls the best.

    python benchmarks/best_model.py [--studies 400]

Scores are binormal, with 30% positives. A width is the mean over the studies, relative to the model's own interval.
"""

import argparse
import re

import numpy as np
from scipy.special import ndtr, ndtri
from simulation.tables import print_table

import fourfold as ff

# Models, rows, the correlation of their noise, how far the first model's AUC lies above the others' 0.8, the metric.
LINES = [
    (3, 300, 0.5, 0.0, "roc_auc"),
    (20, 300, 0.0, 0.0, "roc_auc"),
    (20, 300, 0.5, 0.0, "roc_auc"),
    (20, 300, 0.9, 0.0, "roc_auc"),
    (20, 300, 0.5, 0.1, "roc_auc"),
    (20, 60, 0.0, 0.0, "roc_auc"),
    (20, 300, 0.0, 0.0, "recall"),
    (20, 300, 0.0, 0.0, "fpr"),
]
THRESHOLD = 0.6


def study(models, rows, correlation, lead, metric, random):
    """For the model's own interval and for that of the sentence: whether it covers, and its width."""
    shifts = np.sqrt(2) * ndtri(0.8 + lead * (np.arange(models) == 0))
    truth, shared = random.random(rows) < 0.3, np.sqrt(correlation) * random.normal(size=rows)
    noise = shared + np.sqrt(1 - correlation) * random.normal(size=(models, rows))
    scores = {str(at): truth * shift + noise[at] for at, shift in enumerate(shifts)}
    report = ff.evaluate(truth=truth, score=scores, threshold=THRESHOLD, metrics=[metric])
    opening = report.to_dict()["summary"][0]
    best = opening.split()[0]
    shift, own = shifts[int(best)], report.metric(metric, best)
    true = ndtr({"roc_auc": shift / np.sqrt(2), "recall": shift - THRESHOLD, "fpr": -THRESHOLD}[metric])
    said = map(float, re.search(r"CI ([\d.]+) to ([\d.]+),", opening).groups())
    return [(low <= true <= high, high - low) for low, high in ((own.low, own.high), said)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400)
    studies = parser.parse_args().studies
    rows = []
    for seed, line in enumerate(LINES):
        random = np.random.default_rng(seed)
        own, said = np.mean([study(*line, random) for _ in range(studies)], axis=0)
        rows.append([*line, f"{own[0]:.1%}", f"{said[0]:.1%}", f"{said[1] / own[1]:.2f}"])
    print_table(["Models", "Rows", "Correlation", "Lead", "Metric", "Own covers", "Sentence's covers", "Width"], rows)
