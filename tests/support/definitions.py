"""The metrics of an ordering from their definitions: slow, in exact fractions, and independent of the package."""

from fractions import Fraction


def _rows(truth, score, weight):
    weight = [1] * len(truth) if weight is None else weight
    exact = [value if isinstance(value, int | float) else value.item() for value in score]
    return [(bool(y), s, Fraction(float(w))) for y, s, w in zip(truth, exact, weight, strict=True) if w]


def cuts(truth, score, weight=None):
    """(threshold, tp, fp) at each distinct score, from the highest."""
    rows = _rows(truth, score, weight)
    return [
        (t, sum(w for y, s, w in rows if y and s >= t), sum(w for y, s, w in rows if not y and s >= t))
        for t in sorted({s for _, s, _ in rows}, reverse=True)
    ]


def roc_auc(truth, score, weight=None):
    rows = _rows(truth, score, weight)
    pairs = [(a, b, v * w) for y, a, v in rows if y for z, b, w in rows if not z]
    return sum(w * (2 * (a > b) + (a == b)) for a, b, w in pairs) / sum(2 * w for _, _, w in pairs)


def average_precision(truth, score, weight=None):
    points = cuts(truth, score, weight)
    before = [0] + [tp for _, tp, _ in points]
    return sum((tp - last) * tp / (tp + fp) for (_, tp, fp), last in zip(points, before, strict=False)) / before[-1]


def ks(truth, score, weight=None):
    points = cuts(truth, score, weight)
    _, positives, negatives = points[-1]
    return max(abs(tp / positives - fp / negatives) for _, tp, fp in points)


def partial_auc(truth, score, weight, max_fpr):
    points = cuts(truth, score, weight)
    _, positives, negatives = points[-1]
    curve = [(0, 0)] + [(fp / negatives, tp / positives) for _, tp, fp in points]
    area, limit = 0, Fraction(max_fpr)
    for (x0, y0), (x1, y1) in zip(curve, curve[1:], strict=False):  # noqa: RUF007
        if x0 < min(x1, limit):
            width = min(x1, limit) - x0
            area += width * (y0 + (y1 - y0) * width / (x1 - x0) / 2)
    return area
