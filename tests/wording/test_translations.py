"""Every sentence exists in both languages, every code in the source has its sentence, and no sentence is unused."""

import ast
import functools
import re
import string
import tomllib
from pathlib import Path

import pytest

import fourfold
from fourfold.wording import LANGUAGES, entry

SOURCE = Path(fourfold.__file__).parent
JAPANESE = re.compile("[ぁ-ヿ一-鿿]")


def leaves(table, code):
    """The tables that hold templates, by their dotted codes."""
    if not any(isinstance(value, dict) for value in table.values()) or set(table) & set(LANGUAGES):
        yield code, table
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{code}.{key}")


TOPICS = {
    path.stem: dict(leaves(tomllib.loads(path.read_text(encoding="utf-8")), path.stem))
    for path in sorted((SOURCE / "wording").glob("*.toml"))
}
ENTRIES = {code: table for entries in TOPICS.values() for code, table in entries.items()}


def templates(topic):
    return {code: table for code, table in TOPICS[topic].items() if isinstance(table.get("en"), str)}


def placeholders(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}


def calls():
    """Each `Message(...)` or `refusal(...)` in the source whose code is written out, with its place."""
    for path in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Message", "refusal") and node.args:
                first = node.args[0]
                for code in (first.body, first.orelse) if isinstance(first, ast.IfExp) else (first,):
                    if isinstance(code, ast.Constant):
                        yield code.value, node, f"{path.relative_to(SOURCE)}:{node.lineno}"


CALLS = list(calls())


@pytest.mark.parametrize("topic", TOPICS)
def test_every_entry_is_in_every_language(topic):
    assert [(code, lang) for code, table in TOPICS[topic].items() for lang in LANGUAGES if not table.get(lang)] == []


@pytest.mark.parametrize("topic", TOPICS)
def test_both_languages_use_the_same_placeholders(topic):
    differing = {code: placeholders(it["en"]) ^ placeholders(it["ja"]) for code, it in templates(topic).items()}
    assert {code: names for code, names in differing.items() if names} == {}


@pytest.mark.parametrize("topic", TOPICS)
def test_no_english_sentence_stands_in_for_the_japanese(topic):
    sentence = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+ [a-z]+\b.*[.?]$")
    copied = [
        code for code, it in templates(topic).items() if sentence.search(it["ja"]) and not JAPANESE.search(it["ja"])
    ]
    assert copied == []


def test_every_code_in_the_source_has_an_entry():
    assert len(CALLS) > 100
    assert [(code, place) for code, _, place in CALLS if code not in ENTRIES] == []


def test_every_message_is_given_the_values_that_its_template_needs():
    lacking = []
    for code, call, place in CALLS:
        given = {keyword.arg for keyword in call.keywords}
        if code in ENTRIES and None not in given:
            needed = {re.split(r"[.\[]", name)[0] for name in placeholders(ENTRIES[code]["en"]) if name[0] != "@"}
            lacking += [(place, name) for name in needed - given]
    assert lacking == []


def pieces():
    """What the source can build a code from: its strings and keywords, and its forms such as "text.verdicts.{}"."""
    words, forms = set(), set()
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.update(node.value.split() if re.fullmatch(r"[\w .-]+", node.value) else ())
                forms.add(re.sub(r"\{\w*\}", "{}", node.value))
            elif isinstance(node, ast.JoinedStr):
                forms.add("".join(it.value if isinstance(it, ast.Constant) else "{}" for it in node.values))
            elif isinstance(node, ast.keyword):
                words.add(node.arg)
            elif isinstance(node, ast.AnnAssign):  # An option is declared as a field.
                words.add(getattr(node.target, "id", ""))
    for path in SOURCE.rglob("*.html"):
        text = path.read_text(encoding="utf-8")
        words.update(re.findall(r'"([\w.-]+)"', text))
        forms.update(start + "{}" for start in re.findall(r'"([\w.-]+)" ~', text))
    for path in SOURCE.rglob("*.js"):
        words.update(re.findall(r'"([\w.-]+)"', path.read_text(encoding="utf-8")))
    forms = {form.replace("{}{}", "{}") for form in forms if "{}" in form and re.search("[a-z]", form)}
    return words, [re.compile(re.escape(form).replace(r"\{\}", "(.*?)")) for form in forms]


def test_every_entry_has_a_code_that_the_source_can_spell():
    words, forms = pieces()
    endings = [word for word in words if word and re.match("-[a-z]", word)]

    @functools.cache
    def spelt(code):
        table, _, name = code.rpartition(".")
        return (
            code in words
            or not code
            or ("." in table and name in words and spelt(table))
            or any(code.endswith(ending) and spelt(code.removesuffix(ending)) for ending in endings)
            or any((found := form.fullmatch(code)) and all(map(spelt, found.groups())) for form in forms)
        )

    assert not any(map(spelt, ["text.no-such-sentence", "findings.small-sample.no-such-variant"]))
    assert [code for code in ENTRIES if not code.startswith("clinical.") and not spelt(code)] == []


def test_every_clinical_entry_stands_for_a_usual_one():
    assert [code for code in entry("clinical.entries") if code not in ENTRIES] == []
