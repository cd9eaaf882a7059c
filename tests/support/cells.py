"""Values that are easily taken for each other, by their kind, with the cuts by which they make segments."""

import numpy as np
import pandas as pd

TIMES = pd.to_datetime(["2024-12-31 23:30", "2025-01-01 00:00", "2025-03-31 17:05", "2025-04-13 09:00"])
COLUMNS = {
    "versions": (["1.1", "1.10", "007", "7", "7.0", "1e1", "10", "NA"], [""]),
    "words": (["Kobe", " kobe", "ＫＯＢＥ", "NA", "a=b", "true", "1", "<0.1", "50%", "(missing)"], [""]),
    "doubles": ([0.1, 1.0, -2.5, 1e-7, 1e22], [""]),
    "singles": (np.float32([0.1, 0.7, 3]), [""]),
    "halves": (np.float16([0.1, 0.7, 3]), [""]),
    "integers": ([2**53, 2**53 + 1, -1], [""]),
    "flags": ([True, False], [""]),
    "times": (TIMES, ["", ":day", ":month", ":quarter", ":year"]),
    "zoned": (TIMES.tz_localize("Pacific/Auckland"), ["", ":day", ":year"]),
    "compact": ([20241231, 20250101, 20250413], [":day", ":month", ":year"]),
    "written": (list(TIMES.strftime("%d/%m/%Y %I:%M %p")), [":day", ":quarter"]),
}
