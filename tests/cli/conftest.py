import pytest

ROWS = """outcome,old,new,site
sick,0.9,0.8,north
sick,0.6,0.9,north
sick,0.45,0.7,south
sick,0.2,0.35,south
well,0.7,0.4,north
well,0.3,0.2,north
well,0.1,0.1,south
well,0.05,0.25,south
"""


@pytest.fixture
def rows(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(ROWS)
    return path


@pytest.fixture
def two_models(rows):
    return [rows, "--truth", "outcome", "--positive", "sick", "--prob", "old", "--prob", "new"]
