"""Results as HTML: one offline page, and tables for a notebook."""

from fourfold.render.page.document import report_page
from fourfold.render.page.notebook import notebook_html

__all__ = ["notebook_html", "report_page"]
