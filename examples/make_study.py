"""Write study.xlsx: a SYNTHETIC diagnostic study with two markers and one to four samples from each patient."""

from pathlib import Path

import numpy as np
from openpyxl import Workbook

PATIENTS = 400
rng = np.random.default_rng(0)

diseased = rng.random(PATIENTS) < 0.35
patient = np.arange(PATIENTS).repeat(rng.integers(1, 5, PATIENTS))


def marker(separation: float) -> np.ndarray:
    """A log-normal concentration. Most of its variation lies between patients, so one patient's samples are alike."""
    level = separation * diseased + rng.normal(0, 0.85, PATIENTS)
    return np.exp(2 + 0.5 * (level[patient] + rng.normal(0, 0.5, len(patient)))).round(1)


workbook = Workbook()
sheet = workbook.active
sheet.title = "測定値"
sheet.append(["合成データ（実在の患者のものではありません）"])
sheet.append([])
sheet.append(["患者ID", "診断", "マーカーA", "マーカーB"])
for number, first, second in zip(patient, marker(1.3), marker(2.0), strict=True):
    sheet.append([f"P{number + 1:03}", "疾病あり" if diseased[number] else "疾病なし", first, second])
workbook.save(Path(__file__).with_name("study.xlsx"))
