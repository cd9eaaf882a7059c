import numpy as np
import pytest

import fourfold as ff


@pytest.mark.parametrize("shift", [-100, -700])
def test_shifting_every_logit_keeps_the_slope_and_moves_the_intercept_back(shift):
    random = np.random.default_rng(0)
    logits, truth = random.normal(0, 1e-5, 200), random.random(200) < 0.4
    near, far = 1 / (1 + np.exp(-logits)), np.exp(logits + shift)
    slopes, intercepts = (
        [ff.metric(name, truth, prob) for prob in (near, far)]
        for name in ("calibration_slope", "calibration_intercept")
    )
    assert slopes[1] == pytest.approx(slopes[0], rel=1e-6)
    assert intercepts[1] == pytest.approx(intercepts[0] - shift, abs=1e-9)
