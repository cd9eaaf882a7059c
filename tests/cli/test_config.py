import pytest
from support.command import as_json, printed, refused, run

COLUMNS = 'truth = "outcome"\npositive = "sick"\n'


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_text(text, encoding=encoding)
        return "--config", tmp_path / "settings.toml"

    return write


@pytest.mark.parametrize(
    ("entries", "flags"),
    [
        ('prob = "old"', "--prob old"),
        ('prob = ["old", "new"]\nlevel = 0.8\nby = "site"', "--prob old --prob new --level 0.8 --by site"),
        ('prob = "old"\nthreshold = 0.4\ndrop-missing = true', "--prob old --threshold 0.4 --drop-missing"),
        ('prob = "old"\ndrop-missing = false\nmetrics = []\nseed = [3]', "--prob old --seed 3"),
        ('prob = ["old", "new"]\nthreshold = {new = 0.3}', "--prob old --prob new --threshold new=0.3"),
        ('prob = ["old", "new"]\nthreshold = ["new=0.3"]', "--prob old --prob new --threshold new=0.3"),
    ],
)
def test_entries_mean_what_their_flags_mean(rows, config, entries, flags):
    typed = as_json("report", rows, "--truth", "outcome", "--positive", "sick", *flags.split())
    assert as_json("report", rows, *config(COLUMNS + entries)) == typed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_typed_flag_replaces_the_whole_entry(rows, config, encoding):
    gate = ["gate", rows, *config(COLUMNS + 'prob = "old"\nrequire = ["recall>=0.99", "fpr<=0.99"]', encoding)]
    assert run(*gate).status == 1
    assert [check["require"] for check in as_json(*gate, "--require", "recall>=0.01")["checks"]] == ["recall>=0.01"]


def test_one_file_serves_several_commands_and_each_notes_the_keys_of_the_others(rows, config):
    shared = config(COLUMNS + 'prob = "old"\nrequire = "recall>=0.01"\ngoal = "few-misses"')
    for command, own, foreign, owners in [
        ("report", ["--goal", "few-misses"], "require", "threshold, gate, monitor, plan"),
        ("gate", ["--require", "recall>=0.01"], "goal", "report, table, advise"),
    ]:
        typed = as_json(command, rows, "--truth", "outcome", "--positive", "sick", "--prob", "old", *own)
        note = f'The entry "{foreign}" of the settings has no effect on fourfold {command}. It belongs to {owners}.'
        typed["findings"].append({"code": "option-unused", "severity": "info", "model": None, "message": note})
        assert as_json(command, rows, *shared) == typed
        assert f'"{foreign}"' in printed(command, rows, *shared)


def test_a_key_that_the_command_has_no_sound_method_for_is_still_refused(rows, config):
    assert "--fold cannot be used" in refused("calibrate", rows, *config(COLUMNS + 'prob = "old"\nfold = "site"'))


def test_the_language_of_the_file_yields_to_a_typed_one(config):
    table = ["table", *config('tp = 9\nfp = 3\nfn = 1\ntn = 87\nlang = "ja"')]
    assert "実際" in printed(*table)
    assert "実際" not in printed("--lang", "en", *table) + printed(*table, "--lang", "en")
    assert refused(*table, "--level", "2").startswith("エラー")


def test_paths_start_from_the_working_folder(rows, config, monkeypatch):
    (folder := rows.parent / "work").mkdir()
    monkeypatch.chdir(folder)
    printed("report", rows, *config(COLUMNS + 'prob = "old"\ncsv = "out.csv"'))
    assert [path.name for path in folder.iterdir()] == ["out.csv"]


def test_the_file_is_never_overwritten(rows, config):
    flag, path = config(COLUMNS + 'prob = "old"')
    assert "one of the input files" in refused("report", rows, flag, path, "--csv", path)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("levle = 0.9", '"levle", which is no flag of fourfold report. Did you mean level?'),
        ('sample_weight = "w"', "Did you mean weight?"),
        ("[report]\nlevel = 0.9", "under no [heading]"),
        ('config = "other.toml"', '"config", which is no flag'),
        ('drop-missing = "no"', "true or false"),
        ("level = [0.9, 0.8]", "one value"),
        ("level = true", '--level takes a number, not "true"'),
        ("level = 95", "--level 95 cannot be used"),
        ('lang = "fr"', "en, ja"),
        ("by = site", "line 4"),
        ('csv = "a\\u0000b"', "not valid TOML"),
        ("#" * 2**20, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_entry_is_refused_by_name(rows, config, entry, said):
    assert said in refused("report", rows, *config(f'{COLUMNS}prob = "old"\n{entry}'))


def test_a_file_that_cannot_be_read_is_refused(rows, config):
    assert "Could not read absent.toml" in refused("report", rows, "--config", "absent.toml")
    assert "Save it as UTF-8" in refused("report", rows, *config('truth = "診断"', "cp932"))
    assert "more than once" in refused("report", rows, *config(COLUMNS), "--config", "other.toml")
