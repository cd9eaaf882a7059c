"""The engine for many machines. Blocks are cached on the workers, and only sums come back to the driver."""
