"""Small, awkward data, and options for every analysis, drawn from a seed."""

import numpy as np
from scipy.special import expit

METRICS = ["recall", "fpr", "precision", "f1", "mcc", "lr_plus", "roc_auc", "average_precision", "recall@fpr=0.1"]
METRICS += ["log_loss", "brier", "observed_expected", "calibration_intercept", "calibration_slope", "accuracy"]
RULES = ["recall>=0.5", "precision>=0.9", "fpr<=0.3", "specificity>=0.2", "accuracy>=0.4"]


class Draw:
    """`data` is a mapping of columns, and `options` suit `analysis`, though they may still be refused."""

    def __init__(self, analysis, seed):
        self.random = np.random.default_rng([seed, *analysis.encode()])
        self.n = self.pick(300, 1500) if analysis == "find_slices" else self.pick(3, 8, 30, 90, 400, 400)
        self.site = self.random.choice(list("abcd"), self.n, p=self.pick([0.25] * 4, [0.6, 0.37, 0.02, 0.01]))
        self.logit = self.random.normal(self.pick(0, 0, -2, -5, 3), self.pick(0.3, 2, 2, 8), self.n)
        self.truth = self.random.random(self.n) < expit(self.logit)
        self.data = {"y": np.where(self.truth, "ill", "well").astype(object), "site": self.site}
        self.options = {"truth": "y", "pos_label": "ill"}
        getattr(self, analysis)()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def maybe(self, chance, **choices):
        if self.random.random() < chance:
            self.options |= {name: self.pick(*among) for name, among in choices.items()}

    def some(self, among):
        return self.random.choice(among, self.pick(1, 1, 2, 3), replace=False).tolist()

    def models(self, count, *kinds):
        for name in [f"m{at}" for at in range(count)]:
            logit, noise, kind = self.logit, self.random.normal(size=self.n), self.pick(*kinds)
            faults = [logit, logit, logit + noise, -logit, noise, 0 * logit, logit - 4, logit + 4, 40 * logit]
            logit = self.pick(*faults, np.where(self.site == "b", noise, logit), 9.0 * self.truth - 4)
            prob = self.pick(expit(logit), expit(logit), expit(logit).round(1), expit(logit) * 1e-40)
            self.data[name] = {"prob": prob, "score": logit, "pred": np.where(logit > 0, "ill", "well")}[kind]
            self.options.setdefault(kind, []).append(name)
            if kind == "score" and self.pick(False, True):
                self.data[name] = -logit
                self.options.setdefault("lower", []).append(name)

    def design(self, *more):
        design = self.pick(None, None, None, "sample_weight", "count", "cluster", "drop_missing", *more)
        if design in ("drop_missing", "partial_truth"):
            self.data["y"][self.random.random(self.n) < 0.4 * expit(self.logit)] = None
            self.options[design] = True
        elif design:
            weights = self.random.lognormal(0, self.pick(0.5, 3, 30), self.n)
            numbers = self.random.integers(self.pick(3, 5, 60), size=self.n)
            self.data[design] = {"sample_weight": weights, "fold": numbers % 5}.get(design, numbers)
            self.options[design] = design

    def report(self, models):
        self.models(models, "prob", "prob", "score", "pred")
        self.design("fold", "fold", "partial_truth")
        self.maybe(0.4, by=["site"])
        if self.n in (8, 90):
            self.data["amount"] = np.exp(self.logit / 2)
            self.options |= {"cost_fp": 1, "cost_fn": "amount" if self.truth[0] else 20}
        self.maybe(0.2, interval=["none", "exact", "conservative"], level=[0.8, 0.95, 0.999])
        if self.options.keys() & {"prob", "score"}:
            self.maybe(0.6, threshold=[0.5, 0.1, 0, 1])

    def evaluate(self):
        self.report(self.pick(1, 1, 1, 2, 4))
        self.maybe(0.3, metrics=[self.some(METRICS)])
        self.maybe(0.2, goal=["ranking", "probabilities", "positives", "few-false-alarms"])
        self.maybe(0.25, prevalence=[0.001, 0.3])

    def compare(self):
        self.report(self.pick(2, 2, 3))
        self.maybe(0.3, metrics=[self.some(METRICS)])

    def pool(self):
        self.models(self.pick(1, 1, 2, 3), "prob", "prob", "score", "pred")
        self.design()
        self.options["by"] = "site"
        if self.pick(False, False, True):  # The sites become readers, who have each skipped some cases.
            cases = np.tile(np.arange(self.n), 4)[kept := self.random.random(4 * self.n) < 0.9]
            self.data = {name: column[cases] for name, column in self.data.items()} | {"case": cases}
            self.data["site"], self.n = np.repeat(list("abcd"), self.n)[kept], len(cases)
            self.data["m0"] = np.where(self.data["site"] == "a", np.roll(self.data["m0"], 1), self.data["m0"])
            self.options["id"] = "case"
        if self.options.keys() & {"prob", "score"}:
            self.maybe(0.6, threshold=[0.5, 0.1, 0, 1])
        self.maybe(0.3, metrics=[self.some(["recall", "fpr", "lr_plus", "roc_auc", "calibration_intercept"])])
        self.maybe(0.2, prevalence=[0.001, 0.3], level=[0.8, 0.999])

    def gate(self):
        self.report(models := self.pick(1, 2))
        self.options["require"] = self.some(RULES + ["gap(fpr)<=0.1"] * ("by" in self.options))
        if models > 1:
            self.maybe(0.5, require=["recall>=baseline-0.05"], baseline=["m0"])

    def choose_threshold(self):
        self.models(1, "prob", "score")
        self.design()
        self.options["resamples"] = self.pick(0, 20)
        self.maybe(0.5, require=[self.some(RULES[:4])], confidence=[None, 0.9])
        self.maybe(0.6, **self.pick({"maximize": ["f1", "precision", "mcc"]}, {"cost_fp": [1, 1e6], "cost_fn": [5]}))

    def calibrate(self):
        self.models(1, "prob")
        self.design()
        self.maybe(0.5, method=["intercept", "logistic", "isotonic"])

    def find_slices(self):
        self.models(1, "prob", "prob", "score", "pred")
        self.design()
        self.data["age"] = self.random.integers(20, 80, self.n) + (10 * self.logit).round()
        self.maybe(0.5, metric=METRICS)
        self.maybe(0.3, worst=[2])

    def plan(self):
        self.models(1, "prob", "pred")
        self.design()
        self.maybe(1, **self.pick({"require": RULES}, {"metrics": [self.some(METRICS[:4])], "width": [0.02, 0.3]}))
