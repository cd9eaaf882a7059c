"""The metric guide, the findings and the verdict."""
