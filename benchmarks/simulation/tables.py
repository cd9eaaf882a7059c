"""Markdown tables, as the manual's evidence page has them."""

from collections.abc import Iterable
from itertools import chain


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
