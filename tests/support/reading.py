"""Read input as an analysis does, and get the rows back as lists."""

import openpyxl
import pytest

from fourfold import InputError
from fourfold.data.roles import Field, Request
from fourfold.io.access import Access
from fourfold.io.load import load


def rows(data, truth="y", score="p", pos_label=None, drop_missing=False, **access):
    """The checked `Rows`."""
    request = Request((Field(str(truth), "truth"), Field(str(score), "score")), pos_label, None, drop_missing)
    with load(data, request, [truth, score], Access(**access)) as loaded:
        return loaded.dataset.in_memory()


def read(data, **options):
    """Which rows are positive, and their scores."""
    found = rows(data, **options)
    return found.positive.tolist(), found.predictions[0].tolist()


def refused(data, **options):
    with pytest.raises(InputError) as caught:
        rows(data, **options)
    return str(caught.value)


def saved(folder, content, name="rows.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"
