"""Subjects that exit, crash, hang or disturb their process, through the real command line."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lemmacheck
from lemmacheck.properties.engine import monitor

CHECK = [
    "check",
    "mine.py:subject",
    "--claim",
    "mine.py:CLAIM",
    "--save",
    "case.json",
    "--json",
    "result.json",
]
SWALLOWING_LOOP = "while True:\n    try:\n        while True: time.sleep(0.01)\n    except: pass"


def start_command(*arguments):
    command = [sys.executable, "-m", "lemmacheck", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for_command(process):
    output = process.communicate(timeout=120)[0]
    assert "Traceback" not in output
    return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_saved_case():
    return json.loads(Path("case.json").read_text())["witnesses"][-1]["case"]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("os._exit(0)", "exited with status 0"),
        ("os.abort()", "killed by SIGABRT"),
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV (Segmentation fault) in subject (mine.py, line"),
    ],
)
def test_a_subject_that_kills_its_process_is_refuted_and_replays(write_subject, statements, cause):
    write_subject(statements)
    status, output = wait_for_command(start_command(*CHECK))
    assert (status, cause in output) == (1, True), output
    assert read_saved_case()["x"] >= 100
    assert (
        lemmacheck.replay("case.json", "mine.py:subject", "mine.py:CLAIM", isolate=True).verdict == "refuted"
    )
    assert lemmacheck.replay("case.json", "mine.py:double", "mine.py:CLAIM").verdict == "holds"


def test_a_death_that_does_not_repeat_is_inconclusive(write_subject):
    write_subject("if not os.path.exists('once'): open('once', 'w').close(); os.kill(os.getpid(), 9)")
    status, output = wait_for_command(start_command(*CHECK))
    assert (status, "SIGKILL" in output) == (3, True), output


def test_an_exit_during_import_is_a_setup_error(write_subject):
    write_subject(prelude="os._exit(0)")
    status, output = wait_for_command(start_command(*CHECK))
    assert (status, "Could not import" in output) == (2, True), output


@pytest.mark.parametrize("hang", ["time.sleep(999)", "sum(range(10**15))", SWALLOWING_LOOP])
def test_a_hang_is_named_and_its_case_is_saved(write_subject, hang):
    write_subject(hang)
    status, output = wait_for_command(start_command(*CHECK, "--time-limit", "3"))
    assert (status, "subject() met the time limit" in output) == (3, True), output
    assert read_saved_case()["x"] >= 100


@pytest.mark.parametrize("hang", ["time.sleep(999)", "sum(range(10**15))"])
def test_a_hang_during_import_is_named(write_subject, hang):
    write_subject(prelude=hang)
    status, output = wait_for_command(start_command(*CHECK, "--time-limit", "3"))
    assert (status, "The import of mine.py met the time limit" in output) == (3, True), output


def test_a_subject_that_disturbs_its_process_changes_nothing(write_subject):
    write_subject(
        "os.chdir('/'); sys.stdout.close(); sys.stdout = open(os.devnull, 'w'); return 0",
        "import threading; threading.Thread(target=time.sleep, args=[999]).start()",
    )
    status, output = wait_for_command(start_command(*CHECK))
    assert (status, output.split()[0]) == (1, "refuted"), output
    assert read_saved_case() == {"x": 100}


@pytest.mark.parametrize("hang", ["sum(range(10**15))", SWALLOWING_LOOP])
def test_ctrl_c_keeps_the_failure_and_leaves_no_process(write_subject, hang):
    write_subject(
        "if not calls: calls.append(x); return 0\n"
        "child = subprocess.Popen(['sleep', '999'])\n"
        "open('draft', 'w').write(f'{os.getpid()} {child.pid}'); os.rename('draft', 'pids')\n" + hang,
        "import subprocess; calls = []",
    )
    process = start_command(*CHECK)
    wait_until(Path("pids").exists)
    process.send_signal(signal.SIGINT)
    status, output = wait_for_command(process)
    assert (status, "Interrupted" in output) == (1, True), output
    assert json.loads(Path("result.json").read_text())["verdict"] == "refuted"
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


def test_a_closed_pipe_does_not_read_as_a_verdict(write_subject):
    write_subject()
    process = start_command(*CHECK)
    process.stdout.close()
    assert process.wait() == 141


def test_a_signal_to_the_command_reaches_the_users_handler(write_subject):
    write_subject(
        "open('ready', 'w').close()\nwhile not received: time.sleep(0.01)\nreturn 0",
        "import signal; received = []; signal.signal(signal.SIGUSR1, lambda *_: received.append(1))",
    )
    process = start_command(*CHECK)
    wait_until(Path("ready").exists)
    process.send_signal(signal.SIGUSR1)
    assert wait_for_command(process)[0] == 1


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGURG])
def test_a_signal_in_process_runs_the_users_handler_and_the_search_goes_on(write_subject, number):
    write_subject(f"os.kill(os.getpid(), {number:d}); return 0")
    received = []
    previous = signal.signal(number, lambda *_: received.append(1))
    try:
        assert lemmacheck.check("mine.py:subject", "mine.py:CLAIM").verdict == "refuted"
    finally:
        signal.signal(number, previous)
    assert received


@pytest.mark.parametrize("hang", ["while True: pass", "time.sleep(999)"])
def test_a_hang_in_process_is_inconclusive(write_subject, monkeypatch, hang):
    monkeypatch.setattr(monitor, "HANG_SECONDS", 0.6)
    write_subject(f"try:\n    {hang}\nexcept BaseException: return 0")
    result = lemmacheck.check("mine.py:subject", "mine.py:CLAIM")
    assert result.verdict == "inconclusive"
    assert "subject() met the time limit" in result.notes[0]


def test_a_slow_claim_or_a_slow_lazy_import_is_no_hang(write_subject, monkeypatch):
    monkeypatch.setattr(monitor, "HANG_SECONDS", 0.6)
    Path("slow_dependency.py").write_text("import time; time.sleep(1.5)")
    write_subject(
        "import slow_dependency",
        "def compare_slowly(subject, case):\n"
        "    if case.x == 0: time.sleep(1.5)\n"
        "    return compare(subject, case)\n"
        "cases = [Number(x=0), Number(x=100)]\n"
        "SLOW = Claim('slow', case_type=Number, explicit_cases=cases, compare=compare_slowly)",
    )
    assert lemmacheck.check("mine.py:subject", "mine.py:SLOW").verdict == "holds"


def test_a_search_that_runs_out_of_time_is_inconclusive(write_subject):
    write_subject("time.sleep(0.1)")
    result = lemmacheck.check("mine.py:subject", "mine.py:CLAIM", time_limit=1)
    assert (result.verdict, "Raise --time-limit" in result.notes[0]) == ("inconclusive", True)


def test_isolate_takes_a_local_function(write_subject):
    write_subject()
    result = lemmacheck.check(lambda x: os._exit(0) if x > 5 else 2 * x, "mine.py:CLAIM", isolate=True)
    assert result.step("runs").verdict == "refuted"
