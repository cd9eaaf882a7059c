"""A flag that takes one value never lets a second replace the first."""

import re

import pytest
from support.command import as_json, refused

from fourfold.analyses.declarations import Number
from fourfold.cli import PROGRAM
from fourfold.cli.command import Flag

SINGLE = [
    (name, flag)
    for name, command in PROGRAM.commands.items()
    for flag in command.params
    if isinstance(flag, Flag) and not (flag.is_flag or flag.declaration.repeatable)
]


@pytest.mark.parametrize("command", dict(SINGLE))
def test_every_such_flag_of_every_command_is_refused_by_name(command):
    for flag in (flag for name, flag in SINGLE if name == command):
        declaration, typed = flag.declaration, flag.opts[0]
        one, other = ("1", "2") if isinstance(declaration, Number) else [*declaration.suggestions(), "a", "b"][:2]
        said = refused(command, typed, one, f"{typed}={other}")
        assert said.split()[1] == typed
        assert re.search(f"{one}(, |、){other}", said) or flag.name == "config"


def test_two_values_for_one_name_are_refused(two_models):
    said = refused("report", *two_models, "--threshold", "old=0.3", "--threshold", "new=0.4", "--threshold", "old=0.4")
    assert "--threshold was given as old=0.3, new=0.4, old=0.4." in said


def test_equal_values_are_one_however_they_are_spelt(two_models):
    once = ["--prevalence", "2%", "--threshold", "old=0.3", "--k", "2", "--cluster", "site", "--drop-missing"]
    again = ["--prevalence", "0.02", "--threshold", "old=.30", "--k", "2.0", "--cluster", "site", "--drop-missing"]
    assert as_json("report", *two_models, *once, *again) == as_json("report", *two_models, *once)


def test_a_file_of_settings_follows_the_same_rule_and_yields_to_a_typed_flag(two_models, tmp_path):
    path = tmp_path / "flags.toml"
    path.write_text("level = [0.8, 0.9]")
    assert "--level takes one value" in refused("report", *two_models, "--config", path)
    assert (
        as_json("report", *two_models, "--config", path, "--config", path, "--level", 0.7)["settings"]["level"] == 0.7
    )
