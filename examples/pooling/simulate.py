"""Write a risk model's predictions in eight hospitals, the tables of nine studies, and six readers' ratings."""

import csv
from pathlib import Path

import numpy as np

random = np.random.default_rng(26)


def write(name, header, *columns):
    with Path(__file__).with_name(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *zip(*columns, strict=True)])


def expit(logit):
    return 1 / (1 + np.exp(-logit))


hospital = np.repeat(np.arange(8), [320, 90, 150, 410, 120, 260, 70, 180])
logit = random.normal(-1.3, 1.2, len(hospital))
slopes, shifts = random.normal([[1], [0]], [[0.25], [0.3]], (2, 8))[:, hospital]
died = random.random(len(hospital)) < expit(-1.3 + shifts + slopes * (logit + 1.3))
write("hospitals.csv", "hospital died risk", np.array(list("ABCDEFGH"))[hospital], died * 1, expit(logit).round(3))

ill, well, lenience = random.integers(15, 160, 9), random.integers(60, 400, 9), random.normal(size=9)
tp = random.binomial(ill, expit(1.1 + 0.5 * lenience))
tn = random.binomial(well, expit(3.2 - 0.5 * lenience + random.normal(0, 0.4, 9)))
write("review.csv", "study TP FP FN TN", [f"S{number}" for number in range(1, 10)], tp, well - tn, ill - tp, tn)

reader, case = np.indices((6, 100)).reshape(2, -1)
cancer, looks = (random.random(100) < 0.4)[case], random.normal(0, 0.8, 100)[case]
skills = random.normal(1.5, 0.25, 6), random.normal(1.9, 0.25, 6)
alone, aided = (
    np.digitize(cancer * it[reader] + looks + random.normal(0, 0.6, 600), [-0.3, 0.5, 1, 1.8]) for it in skills
)
write("readings.csv", "reader case cancer alone aided", reader + 1, case + 1, cancer * 1, alone + 1, aided + 1)
