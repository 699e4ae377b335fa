"""An output never destroys an input or a file that is not ours."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from lemmacheck.cli import main
from tests.commands.running import run_command

CHECK = "check mine.py:subject --claim mine.py:CLAIM"


@pytest.mark.parametrize(
    "flags",
    [
        "--save mine.py",
        "--json mine.py",
        "--json link.py",
        "--json notes.json",
        "--save notes.json",
        "--save new.json --json new.json",
        "--save -",
    ],
)
def test_a_destructive_output_is_refused_before_the_work(write_subject, working_directory, flags):
    write_subject(prelude="open('imported', 'w').close()")
    Path("notes.json").write_text('{"format": 1, "kind": "shopping"}')
    os.link("mine.py", "link.py")
    before = {path: path.read_bytes() for path in working_directory.iterdir()}
    status, output = run_command(f"{CHECK} {flags}")
    assert (status, "Cannot write" in output) == (2, True)
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == before


def test_our_own_output_an_empty_file_and_a_device_are_written(write_subject):
    write_subject("return 0")
    Path("result.json").touch()
    for flags in (*["--save case.json --json result.json"] * 2, f"--save {os.devnull} --json {os.devnull}"):
        assert run_command(f"{CHECK} {flags}")[0] == 1
    assert run_command("replay result.json mine.py:subject --claim mine.py:CLAIM --json result.json")[0] == 2
    assert json.loads(Path("result.json").read_text())["kind"] == "check"


def test_a_dash_is_standard_output_and_a_surrogate_is_escaped(write_subject):
    write_subject("print('noise'); raise ValueError('\\udcff')")
    outcome = CliRunner().invoke(main, [*CHECK.split(), "--json", "-"])
    assert outcome.exit_code == 1
    assert "ValueError: \\udcff" in json.loads(outcome.stdout)["steps"][0]["detail"]
    assert not Path("-").exists()


def test_an_error_of_ours_exits_2(write_subject, monkeypatch):
    write_subject()
    monkeypatch.setattr("lemmacheck.api.run_search", lambda *_: 1 / 0)
    status, output = run_command(CHECK)
    assert (status, "ZeroDivisionError" in output) == (2, True)
