"""Results as text, JSON, tables, figures and a page. Nothing is estimated here."""
