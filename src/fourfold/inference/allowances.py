"""Every allowance in an interval that no derivation gives.

`benchmarks/allowances.py` and `benchmarks/coverage.py --without NAME` show how far coverage falls without each.
"""

PADDING_ROWS = 0.5
"""The rows that each cell of a table gains before its variance is estimated, so that an empty cell has some."""

MISSED_UNITS = 1.0
"""Times z², the errors that a sample may have missed. With 1, a count of zero gets Wilson's bound."""

DOUBT_OF_THE_MIDDLE = 1.0
"""Times z², the rows of the other class that outrank an AUC's missed unit. It matters below about ten rows a class."""

AMPLE_ERRORS = 30
"""So many errors show how a ranking or a loss errs. With more, the allowance for rows that err worse shrinks."""

HEAVY_UNITS = 0.5
"""Times what a missed unit weighs beyond a row, the weight by which a bound moves out. Plain rows have none."""

GATE_UNITS = 0.5
"""The missed units by which the gate moves a bound further out, as a continuity correction does for a proportion."""

UNSEEN_AMOUNTS = 0.05
"""A cost allows for amounts up to the one that a sample of its size exceeds with this chance."""

STEPS_BEYOND_THE_AMOUNTS = 2
"""But for no more than the Σa³/Σa² of the amounts seen, times this power of its ratio to their Σa²/Σa."""

DOUBT_OF_THE_AMOUNTS = 8
"""Times the squared relative error of a class's mean amount, the share by which the unseen amount is raised."""

SHARED_ERRORS = 10
"""To the gate, two models that agree on every row are one if they share so many errors. Fewer may agree by chance."""

SKEW_OF_A_LINE = 1.25
"""Times the sample's skewness of a calibration slope or intercept, which is too low, that for which it allows."""

NEAR_CHANCE = 16
"""A KS within so many standard errors of 0 is as biased as that of a useless model. Beyond, the bias fades."""

OPTIMISM = 1.0
"""Times the small-sample bias of average precision, how far below the value its lower bound starts."""

OPTIMISM_OF_A_SKILL_SCORE = 1 / 6
"""The same for the scaled Brier score, times the cost of a heavy negative that was given a probability of 1."""

PADDING_OF_A_DIFFERENCE = 0.5
"""The rows of each kind on which two rankings or losses are imagined to disagree, before they are compared."""

ROWS_NEAR_PERFECTION = 20
"""Added to the smaller class, in judging whether two AUCs are so near 1 that a few hard cases could undo a lead."""

KNOTS = 2.0
"""Times the fourth root of the rows' information, the knots of a calibration curve. Fewer miss its bends."""

BEYOND_THE_KNOTS = 0.1
"""Over the number of knots, the share of the information that lies beyond each outer knot."""

ROWS_AT_A_POINT = 5
"""A fold with fewer rows on one side of an operating point is biased, so the mean gets the interval of one fold."""

UNEQUAL_SEGMENTS = 0.1
"""With a partial truth, segments become strata if the p-value for equal shares of labels is below this."""

LIKELY_CUT, LABELS_BESIDE_A_CUT, CERTAIN_CUT = 7.0, 10, 25.0
"""A stratum is cut by score if that removes the first deviance and leaves so many labels a side, or the second."""

DOUBT_OF_A_PILOT = 1.0
"""Times the skewness of a pilot's estimate, the share by which a plan raises its variance."""

ENOUGH_TRIALS = 10
"""In a segment with fewer hits or misses, the steps between counts are too wide for any bound but the exact one."""

MISSES_OF_A_PAIR = 1 / 3
"""Where one pair's upper bound falls short, the gap's is taken to do so at least this often.

Segments that hold the same cases are less noisy than their intervals say, and their range is less biased.
"""
