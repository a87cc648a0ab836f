"""What every command shares: help, the version, completion and errors."""

import re

import pytest

from harness import ringfold, run


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  (\w+)  ", ringfold("--help").stdout.split("Commands:")[1], re.MULTILINE)
    assert {"integrate", "campaign", "plot"} <= set(commands)
    for command in commands:
        assert f"ringfold {command}" in ringfold(command, "--help").stdout.split("Examples:")[1]


def test_version_names_the_libraries_and_simd_targets():
    lines = r"ringfold \d+\.\d+\.\d+\nMPI: +.*\d\.\d.*\nHDF5: +\d+\.\d+\.\d+.*\nSIMD: +\w+.*\n"
    assert re.fullmatch(lines, ringfold("--version").stdout)


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["integrat"], "did you mean integrate?"),
        (["integrate", "a.h5", "--pony", "a.poni"], "did you mean --poni?"),
        (["integrate", "a.h5", "--split", "box"], "did you mean bbox?"),
    ],
)
def test_a_slip_is_reported_once(words, message, ranks):
    result = ringfold(*words, ranks=ranks, expect=2)
    assert result.stderr.count(message) == 1
    assert result.stdout == ""


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        assert "standard output" in ringfold("--help", stdout=full, expect=1).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ringfold inte", ["integrate"]),
        ("ringfold integrate a.h5 --np", ["--npt", "--npt-azim"]),
        ("ringfold integrate --split b", ["bbox"]),
        ("ringfold campaign s", ["submit", "status"]),
        ("ringfold integrate --poni geo", []),
    ],
)
def test_completion(typed, offered):
    script = f"""{ringfold("--reference", "bash-completion").stdout}
        COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _ringfold ringfold "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    assert run(["bash", "-c", script]).stdout.split() == offered
