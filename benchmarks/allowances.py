"""What the allowances of folds, partial truths, calibration curves and plans buy: the same studies without each.

    python benchmarks/allowances.py [NAME ...] [--studies 200]

The other allowances are tried by `coverage.py --without NAME`. These show what each buys:

    NAME                       --cells              --claims         --metrics
    MISSED_UNITS               neighbours-7         difference       log_loss
    HEAVY_UNITS                strata-20:1          report           roc_auc
    PADDING_ROWS               videos-40-two-fail   report           recall
    PADDING_OF_A_DIFFERENCE    case-control-1%      difference       average_precision
    NEAR_CHANCE                plain-350            gate             ks
    OPTIMISM                   case-control-1%      gate             average_precision
    SHARED_ERRORS              videos-40-one-fails  gate-difference  recall
    OPTIMISM_OF_A_SKILL_SCORE  case-control         gate             scaled_brier
    SKEW_OF_A_LINE             case-control         report           calibration_slope
    AMPLE_ERRORS               auc-0.999-spread     gate-difference  roc_auc
    GATE_UNITS                 lognormal-1.5        gate             npv

`verdicts.py` measures ROWS_NEAR_PERFECTION. DOUBT_OF_THE_MIDDLE, ENOUGH_TRIALS and MISSES_OF_A_PAIR act outside these
cells, and tests in tests/inference hold their cases. `costs.py` measures those of the amounts.
"""

import argparse
import contextlib
from unittest import mock

import numpy as np
from calibration import NOISY
from planning import PILOTS, planned_size, reached
from scipy.special import expit, logit, ndtr, ndtri

import fourfold as ff


def covers(estimate, true):
    return estimate.low is not None and estimate.low <= true <= estimate.high


def point_over_small_folds(studies, random):
    """Coverage of recall at an FPR of 1%, over 20 folds with 30 negatives each."""
    truth, name = np.arange(1200) % 2 == 0, "recall@fpr=0.01"
    rows = {"truth": truth, "fold": np.arange(1200) // 60, "metrics": [name]}
    found = (ff.evaluate(**rows, score=random.normal(1.5 * truth)).metric(name) for _ in range(studies))
    return np.mean([covers(each, ndtr(1.5 + ndtri(0.01))) for each in found])


def precision_of_a_partial_truth(chance_of_a_label, studies, random):
    def rows(n):
        site, log_odds = random.random(n) < 0.5, random.normal(-2, 1.8, n)
        return site, random.random(n) < expit(log_odds + np.where(site, 1, -1)), expit(log_odds)

    _, truth, prob = rows(1_000_000)
    true, found = truth[prob >= 0.3].mean(), []
    for site, truth, prob in map(rows, [5000] * studies):
        known = np.where(random.random(5000) < chance_of_a_label(site, prob), truth, np.nan)
        options = {"threshold": 0.3, "partial_truth": True, "by": {"site": site}, "metrics": ["precision"]}
        found.append(covers(ff.evaluate(truth=known, prob=prob, **options).metric("precision"), true))
    return np.mean(found)


def labels_by_site(studies, random):
    """Coverage of precision, where one site labels a third as many rows as the other."""
    return precision_of_a_partial_truth(lambda site, _: np.where(site, 0.3, 0.1), studies, random)


def labels_by_score(studies, random):
    """Coverage of precision, where the chance of a label rises with the score."""
    return precision_of_a_partial_truth(lambda _, prob: 0.05 + 0.4 * prob, studies, random)


def band_under_label_noise(studies, _):
    """The lowest coverage of the calibration band at five probabilities, on 10,000 rows with 3% of wrong labels."""
    design, at, found = NOISY[0], np.array([0.02, 0.1, 0.5, 0.9, 0.97]), []
    for log_odds, options in design.studies(studies):
        curve = ff.evaluate(**options, prob=expit(log_odds), metrics=["brier"]).curve("reliability")
        low, high = (expit(np.interp(logit(at), logit(curve["prob"]), logit(curve[end]))) for end in ("low", "high"))
        found.append((low <= design.risk(logit(at))) & (design.risk(logit(at)) <= high))
    return np.mean(found, axis=0).min()


def power_from_a_pilot(studies, random):
    """The power of a gate on AUC with clusters, where 80% was planned from a pilot."""
    population, aim = next(each for each in PILOTS if each[0].clusters)
    sizes = []
    for _ in range(studies):
        with contextlib.suppress(ff.InputError):
            sizes.append(planned_size(population, None, aim, random))
    return reached(population, sizes * 10, aim, random)


TRIALS = {
    "ROWS_AT_A_POINT": (0, point_over_small_folds),
    "UNEQUAL_SEGMENTS": (-1, labels_by_site),
    "LIKELY_CUT": (np.inf, labels_by_score),
    "KNOTS": (0, band_under_label_noise),
    "DOUBT_OF_A_PILOT": (0, power_from_a_pilot),
}
"""For each allowance, the value that switches it off, and its trial."""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join(TRIALS))
    parser.add_argument("--studies", type=int, default=200)
    given = parser.parse_args()
    print("| Without | Figure | With it → without |\n|---|---|--:|")
    for name in given.names or TRIALS:
        off, trial = TRIALS[name]
        usual = trial(given.studies, np.random.default_rng(0))
        with mock.patch(f"fourfold.inference.allowances.{name}", off):
            without = trial(given.studies, np.random.default_rng(0))
        print(f"| `{name}` | {trial.__doc__.rstrip('.')} | {100 * usual:.1f} → {100 * without:.1f} |", flush=True)


if __name__ == "__main__":
    main()
