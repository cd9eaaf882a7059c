import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "fourfold"


def test_every_file_that_the_manual_cites_exists():
    text = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    cited = set(re.findall(r"`(?:python )?((?:\w+/)+\w+\.(?:py|toml))\b", text))
    assert len(cited) > 30
    assert [path for path in cited if not any((base / path).exists() for base in (ROOT, PACKAGE, PACKAGE.parent))] == []
