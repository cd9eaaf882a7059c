"""Arrays, frames, files and engines, each turned into checked rows."""
