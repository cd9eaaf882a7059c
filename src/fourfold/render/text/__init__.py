"""Results as text for a terminal, laid out by `render.screen`."""

from fourfold.render.text.report import comparison_text, report_text

__all__ = ["comparison_text", "report_text"]
