"""The figures, drawn with Matplotlib from a report's values."""
