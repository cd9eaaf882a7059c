"""The engine for one machine, when the rows do not fit in memory. Blocks are files in the temporary folder."""
