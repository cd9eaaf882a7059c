import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

import fourfold as ff
from fourfold.render.document import Code, Column, Document, Paragraph, Table, Topic
from fourfold.render.markdown import write_markdown
from fourfold.wording import Locale

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NAMES = [
    "a|b",
    "<img src=x>",
    "[c](d)",
    "*e*",
    "_f_",
    "`g`",
    "~~h~~",
    "# i",
    "- j",
    "1. k",
    "12) l",
    "> m",
    "&amp;",
    "n\\",
    "---",
]


def plain_texts(markdown):
    """The text of each paragraph, heading and cell. It fails on any markup within them."""
    inline = [token.children for token in PARSER.parse(markdown) if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in inline]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_a_heading_a_paragraph_and_a_cell(name):
    document = Document(name, blocks=[Paragraph(name), Table(name, [Column(name, [name])] * 2)])
    assert plain_texts(write_markdown(document, Locale())) == [name] * 7


def test_a_name_notifies_nobody_and_links_nowhere():
    text = write_markdown(Document("@octocat #12 https://example.org $x$ recall@fpr=0.01 roc_auc"), Locale())
    assert not re.search(r"@octocat|#12|(?<!\\)://|(?<!\\)\$", text)
    assert "recall@fpr=0.01 roc_auc" in text


def test_code_cannot_close_its_own_fence():
    code = "x = '```'\n```\ny = 1"
    (fence,) = (
        it
        for it in PARSER.parse(write_markdown(Document("", blocks=[Code("python", code.split("\n"))]), Locale()))
        if it.type == "fence"
    )
    assert fence.content == code + "\n"


def test_a_gate_with_many_segments_shows_what_failed_and_folds_the_rest():
    ward, truth = np.arange(3000) // 100, np.arange(3000) % 2 == 0
    found = ff.gate(truth=truth, pred=truth & (ward != 27), by={"ward": ward}, require="recall>=0.8")
    shown, folded = found.to_markdown(title="Release 4").split("<details>")[:2]
    assert shown.startswith(
        "## Release 4\n\n❌ **Fail: 1 of 31 checks failed.**\n\nFor the model (ward = 27), recall is 0.000"
    )
    assert re.findall(r"(?m)^\| (ward = \d+) \| (\S+)", shown)[0] == ("ward = 27", "❌")
    assert len(re.findall(r"\| ward = ", shown + folded)) == 30 and "21 more rows" in folded


@pytest.mark.parametrize("address", ["ann@example.org", "a.b+c@_x.co.jp", "mailto:ann@example.org", "担当@example.jp"])
def test_an_address_does_not_become_a_link(address):
    document = Document(address, blocks=[Topic(address, [Table(address, [Column(address, [address])])])])
    text = write_markdown(document, Locale())
    # GitHub looks for addresses after it has removed the backslashes.
    assert not re.search(r"@[\w-]+\.", text.replace("\\", ""))
    assert text.replace("\\", "").replace("\u2060", "").count(address) == 5
