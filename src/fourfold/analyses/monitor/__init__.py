"""The monitor: whether a released model has got worse."""
