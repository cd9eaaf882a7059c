"""The findings, one small check each. docs/reading-a-report.md says what each means.

A deviation is a finding only when it is both large enough to matter and too large to be noise.
"""
