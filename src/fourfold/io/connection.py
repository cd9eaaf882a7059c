"""The former place of `engines.database`, until its last three importers have moved."""

from fourfold.engines.database import Database, connect, in_bytes

__all__ = ["Database", "connect", "in_bytes"]
