import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from fourfold.render.screen import Screen, Styled
from fourfold.render.typeset import width
from fourfold.wording import Locale

CELL = st.builds(lambda text, times: text * times, st.text("a1 感。", max_size=6), st.sampled_from([1, 1, 3, 30]))
TABLE = st.integers(2, 12).flatmap(lambda n: st.lists(st.lists(CELL, min_size=n, max_size=n), min_size=2, max_size=4))


def table(rows, styled=False):
    screen = Screen(Locale(), styled)
    screen.table(rows[0], rows[1:], "<" + ">" * (len(rows[0]) - 1))
    return str(screen)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(TABLE)
def test_any_table_fits_80_columns_and_cuts_nothing_off(rows):
    text = table(rows)
    assert max(map(width, text.split("\n"))) <= 80
    assert Counter("".join(map("".join, rows)).replace(" ", "")) <= Counter(text)


def test_columns_line_up_in_japanese():
    assert table([["指標", "値"], ["再現率", "0.5"], ["F1", "10.25"]]).splitlines() == [
        "指標         値",
        "  再現率    0.5",
        "  F1      10.25",
    ]


def test_a_table_too_wide_goes_on_below_with_its_first_column():
    parts = table([["name", "a", "b", "c"], ["row", "1" * 30, "2" * 30, "3" * 30]]).split("\n\n")
    assert [part.split() for part in parts] == [
        ["name", "a", "b", "row", "1" * 30, "2" * 30],
        ["name", "c", "row", "3" * 30],
    ]


def test_colour_changes_nothing_but_the_colour():
    rows = [["name", "a"], [Styled("感度", "bold"), Styled("better", "good")]]
    plain, styled = table(rows), table(rows, styled=True)
    assert styled != plain
    assert re.sub(r"\x1b\[[\d;]+m", "", styled) == plain


def test_a_crowded_header_breaks_between_its_words():
    screen = Screen(Locale())
    screen.table(["Label", *["Recall (sensitivity)"] * 6], [["a", *["0.500"] * 6]], "<>>>>>>")
    assert str(screen).count("(sensitivity)") == 6
