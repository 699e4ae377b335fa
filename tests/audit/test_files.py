"""Logs as people save them give one result, and bad ones a message that names the cause."""

import gzip
import io
import json
import lzma

import numpy as np
import polars as pl
import pytest

import lemmacheck
from examples.gallery import bandit_correct, full_correct
from lemmacheck.properties.online.audit import table
from tests.audit.logs import (
    add_column,
    audit_content,
    build_loop_program,
    build_noisy_program,
    join_rows,
    record_rows,
    replace_cell,
)

ROWS = record_rows(full_correct.Plain(3, 0.2), build_noisy_program(round_count=60), ".6f")
BANDIT = record_rows(bandit_correct.Exp3(3, 0.2), build_noisy_program(round_count=60), ".6f", bandit=True)
CLEAN = join_rows(ROWS)
VALUES = np.array(ROWS[1:], dtype=float)
NAMES = ["rock", "Paper", "big scissors"]
PAIRS = [(row[:3], row[3:]) for row in VALUES]


def rename_columns(strategy_name, payoff_name, labels=range(3), rows=ROWS):
    return [[name.format(label) for name in (strategy_name, payoff_name) for label in labels], *rows[1:]]


def format_lists(format_array, separator=","):
    rows = [[str(index), *map(format_array, pair)] for index, pair in enumerate(PAIRS)]
    return join_rows([["t", "probs", "rewards"], *rows], separator)


def add_notes(notes):
    rows = add_column(ROWS, "note", [notes.get(index, "ok") for index in range(60)])
    return join_rows([[*row[1:], row[0]] for row in rows])


def write_parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def dump_json_lines(build_record):
    return "".join(json.dumps(build_record(x.tolist(), v.tolist())) + "\n" for x, v in PAIRS)


LOSS_ROWS = [ROWS[0], *([*row[:3], *(f"{1 - float(cell):.6f}" for cell in row[3:])] for row in ROWS[1:])]
JSON_LINES = dump_json_lines(lambda x, v: {"probs": x, "payoffs": v, "entropy": float("nan")})
SAVED = {
    "quotes after spaces": join_rows([[f'"{cell}"' for cell in row] for row in ROWS], ", "),
    "p0": join_rows(rename_columns("p{}", "r{}")),
    "probs_0 and reward_0": join_rows(rename_columns("probs_{}", "reward_{}")),
    "words": join_rows(rename_columns("Probability of arm {}", "Arm {} reward")),
    "subscripts": join_rows(rename_columns("x[{}]", "v[{}]")),
    "loss_0": join_rows(rename_columns("prob_{}", "loss_{}", rows=LOSS_ROWS)),
    "named actions": join_rows(rename_columns("prob_{}", "payoff_{}", NAMES)),
    "summary columns": join_rows(add_column(add_column(ROWS, "reward", [0.5] * 60), "prob_sum", [1] * 60)),
    "step size and time": join_rows(
        add_column(add_column(ROWS, "step", [0.2] * 60), "t", 10**9 + np.arange(60))
    ),
    "quoted lists": format_lists(lambda array: f'"{array.tolist()}"'),
    "unquoted lists": format_lists(lambda array: str(array.tolist())),
    "lists in aligned text": format_lists(lambda array: str(array.tolist()), "  "),
    "printed arrays": format_lists(str),
    "wrapped arrays": format_lists(lambda array: f'"{np.array2string(array, max_line_width=22)}"'),
    "lists of NumPy scalars": format_lists(lambda array: f'"{list(array)}"'),
    "lists with semicolons": format_lists(lambda array: ";".join(map(str, array))),
    "aligned": join_rows([[cell.rjust(12) for cell in row] for row in ROWS], ""),
    "aligned with an index": join_rows(add_column(ROWS, "", range(60)), "   "),
    "Markdown": "|" + join_rows([ROWS[0], ["---"] * 6, *ROWS[1:]], " | ", " |\n|"),
    "progress bar": "".join(f"{index}%|##  |\r" for index in range(3000)) + "\n" + CLEAN,
    "title with column names": "policy and reward log\nprob,prob,prob,payoff,payoff,payoff\n" + CLEAN,
    "stray quotes": add_notes({5: '5" screen', 9: '7" screen'}),
    "stray quotes around rounds": add_notes({5: '"start', 6: 'end"', 20: '"open'}),
    "note with a line break": add_notes({5: '"one, ""two""\nthree"'}),
    "comments": CLEAN.replace("\n", "\n# checkpoint\n", 2) + "# end\n",
    "CR CR LF": join_rows(ROWS, line_end="\r\r\n"),
    "run.csv.gz": gzip.compress(CLEAN.encode()),
    "run.csv.xz": lzma.compress(CLEAN.encode()),
    "run.jsonl": "\ufeff" + JSON_LINES + "\n",
    "run.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "run.ndjson": dump_json_lines(lambda x, v: dict(zip(ROWS[0], x + v, strict=True))),
    "run.named.jsonl": dump_json_lines(
        lambda x, v: {"prob": dict(zip(NAMES, x, strict=True)), "reward": dict(zip(NAMES, v, strict=True))}
    ),
    "run.parquet": write_parquet(pl.DataFrame(VALUES, schema=ROWS[0])),
    "run.lists.parquet": write_parquet(pl.DataFrame({"strategy": VALUES[:, :3], "payoffs": VALUES[:, 3:]})),
    "semicolons and decimal commas": join_rows(ROWS, ";").replace(".", ","),
    "quoted decimal commas": join_rows([[f'"{cell.replace(".", ",")}"' for cell in row] for row in ROWS]),
    "tabs": join_rows(ROWS, "\t"),
    "spaces": join_rows(ROWS, " "),
    "padding": join_rows(ROWS, " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": join_rows(ROWS, line_end="\r\n"),
    "CR": join_rows(ROWS, line_end="\r"),
    "upper case": CLEAN.upper(),
    "extra columns": join_rows(
        [["Round", *ROWS[0], "note"]] + [[str(n), *r, '"a, b"'] for n, r in enumerate(ROWS[1:])]
    ),
    "reversed columns": join_rows([row[::-1] for row in ROWS]),
    "trailing separator": join_rows(ROWS, line_end=",\n"),
    "blank rows": "\n" + join_rows(ROWS, line_end="\n\n,,,,,\n"),
    "title": 'Run 7 of 12" screen, prob_0 first\n\n' + CLEAN,
    "title in Latin-1": "Durchläufe\n".encode("latin-1") + CLEAN.encode(),
    "savetxt header": "# " + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "numbered from 1": join_rows(
        record_rows(full_correct.Plain(3, 0.2), build_noisy_program(round_count=60), ".6f", first_action=1)
    ),
}


@pytest.mark.parametrize("step", [0.2, 0.21])
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_same_result(tmp_path, form, step):
    expected = audit_content(tmp_path, CLEAN, step=step)
    actual = audit_content(tmp_path, SAVED[form], file_name=form if "run." in form else "run.csv", step=step)
    assert (actual.verdict, actual.rounds) == ("holds" if step == 0.2 else "refuted", 60)
    assert [check.detail for check in actual.steps] == [check.detail for check in expected.steps]
    assert actual.tightness == pytest.approx(expected.tightness, rel=1e-12)


@pytest.mark.parametrize("form", ["CRLF", "wrapped arrays", "aligned", "blank rows", "run.jsonl"])
def test_block_boundaries_lose_no_round(tmp_path, monkeypatch, form):
    monkeypatch.setattr(table, "BLOCK_SIZE", 333)
    result = audit_content(tmp_path, SAVED[form], file_name=form if "run." in form else "run.csv", step=0.2)
    assert (result.verdict, result.rounds) == ("holds", 60)


@pytest.mark.parametrize("words", [("False", "True"), ("FALSE", "TRUE")])
def test_boolean_payoffs(tmp_path, words):
    rows = record_rows(full_correct.Plain(2, 0.2), build_loop_program(20, 20))
    text = join_rows(
        [rows[0], *([*row[:2], *(words[cell == "1.0"] for cell in row[2:])] for row in rows[1:])]
    )
    assert audit_content(tmp_path, text, step=0.2).steps == audit_content(tmp_path, rows, step=0.2).steps


@pytest.mark.parametrize("form", ["names", "list", "list from 1"])
def test_bandit_columns(tmp_path, form):
    if form == "names":
        rows = [[*(f"p_{name}" for name in NAMES), "reward", "arm"]]
        rows += [[*row[:4], NAMES[int(row[4])].upper()] for row in BANDIT[1:]]
    else:
        rows = [["policy", "reward", "action"]]
        rows += [[" ".join(row[:3]), row[3], str(int(row[4]) + (form != "list"))] for row in BANDIT[1:]]
    expected = audit_content(tmp_path, BANDIT, "exp3", step=0.2)
    assert expected.verdict == "holds"
    assert audit_content(tmp_path, rows, "exp3", step=0.2).steps == expected.steps


def test_skipped_rows_are_counted(tmp_path):
    notes = audit_content(tmp_path, SAVED["comments"], step=0.2).notes
    assert "Blank or comment rows skipped between rounds: 1." in notes


def test_actions_follow_the_numbering_of_the_columns(tmp_path):
    rows = record_rows(bandit_correct.Exp3(3, 0.2), build_noisy_program(), bandit=True, first_action=1)
    assert audit_content(tmp_path, rows, "exp3", step=0.2).verdict == "holds"


def test_actions_may_be_printed_as_decimals(tmp_path):
    rows = [BANDIT[0], *([*row[:-1], f"{row[-1]}.000"] for row in BANDIT[1:])]
    assert audit_content(tmp_path, rows, "exp3", step=0.2).verdict == "holds"


BAD = [
    (replace_cell(ROWS, 5, 1, "n/a"), "row 6, column prob_1 is 'n/a', not a number"),
    (
        "title\n\n" + join_rows(replace_cell(ROWS, 5, 4, ""), line_end="\n\n"),
        "row 13, column payoff_1 is empty",
    ),
    (replace_cell(ROWS, 9, 3, "1.5"), "row 10, column payoff_0 is 1.5. Payoffs are gains"),
    (replace_cell(ROWS, 9, 3, "nan"), "row 10, column payoff_0 is nan"),
    (CLEAN[:-20], "row 61, column payoff_1 is empty"),
    (CLEAN + CLEAN, "row 62 repeats the header"),
    (2 * ("# " + join_rows(ROWS, " ")), "repeats the header, as if"),
    (CLEAN.replace(".", ","), "row 2 has more cells"),
    (replace_cell(ROWS, 7, 1, '0.3"'), "row 8, column prob_1"),
    (replace_cell(ROWS, 0, 1, "prob_0"), "prob_0 twice"),
    (replace_cell(ROWS, 0, 1, "other"), "no column prob_1"),
    (ROWS[:1], "no rounds"),
    (ROWS[1:], "no header"),
    ("", "no header"),
    (CLEAN.encode("utf-16"), "not UTF-8"),
    (
        [["round", *ROWS[0]], *([str(10 * n), *row] for n, row in enumerate(ROWS[1:]))],
        "round 10 after round 0",
    ),
    (BANDIT, "needs every action's payoff"),
    (replace_cell(BANDIT, 3, 4, "3"), "row 4, column action is 3. An action is a whole number from 0 to 2"),
    (replace_cell(BANDIT, 3, 4, "1.5"), "row 4, column action is 1.5"),
    ([["round", *ROWS[0]], ["100", *ROWS[1]]], "row 2, column round has round 100"),
    ([ROWS[1], ROWS[0], *ROWS[2:]], "below a row of numbers"),
    (replace_cell(add_column(ROWS, "note", ["#1"] * 60), 4, 2, ""), "row 5, column prob_1 is empty"),
    (
        SAVED["quoted lists"] + '60,"[0.5, 0.5]","[1, 0, 1]"',
        "row 62, column probs .* not a list of 3 numbers",
    ),
    (rename_columns("prob_{}", "score_{}"), "no column payoff_0"),
    ([row[:4] for row in BANDIT], "no column action"),
    (replace_cell(BANDIT, 3, 4, "left"), "row 4, column action is 'left', not an action"),
]


@pytest.mark.parametrize(("content", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, content, step=0.2)


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("hedge", {}, "needs the one value of --step"),
        ("hedge", {"step": (0.1, 0.2)}, "needs the one value of --step"),
        ("hedge", {"step": 0.2, "actions": 4}, "rules out"),
        ("exp3", {"step": 0.2}, "no actions"),
        ("regret", {}, "needs --bound"),
        ("hegde", {}, "Did you mean 'hedge'"),
    ],
)
def test_bad_options(tmp_path, claim, options, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, ROWS, claim, **options)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"strategies": np.ones((4, 2))}, "no array 'payoffs'"),
        ({"strategies": np.ones((4, 2)), "payoffs": np.ones((2, 4))}, r"payoffs \(2, 4\)"),
        ({"strategies": np.ones((4, 2)), "payoffs": -np.ones((4, 2))}, r"payoffs\[0, 0\] is -1"),
        (
            {"strategies": np.array([print], dtype=object), "payoffs": np.ones(1)},
            "not an .npz archive of numbers",
        ),
        ({"strategies": np.ones((0, 2)), "payoffs": np.ones((0, 2))}, "no rounds"),
        ({"strategies": np.ones((1, 10_001)), "payoffs": np.ones((1, 10_001))}, "not 2 to 10,000"),
    ],
)
def test_a_bad_archive_names_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "run.npz", **arrays)
    with pytest.raises(lemmacheck.SetupError, match=message):
        lemmacheck.audit(tmp_path / "run.npz", "hedge", step=1)


@pytest.mark.parametrize("name", ["missing.csv", "missing.npz", ".", "text.npz"])
def test_an_unreadable_file(tmp_path, name):
    (tmp_path / "text.npz").write_text(CLEAN)
    with pytest.raises(lemmacheck.SetupError, match=r"Cannot read|not an \.npz"):
        lemmacheck.audit(tmp_path / name, "hedge", step=1)


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("run.csv.gz", SAVED["run.csv.gz"][:-30], "not a well-formed .gz file"),
        ("run.csv.gz", CLEAN, "Not a gzipped file"),
        ("run.parquet", CLEAN, "not a well-formed .parquet file"),
        ("run.jsonl", JSON_LINES[:-30], "not a well-formed .jsonl file"),
        ("run.jsonl", JSON_LINES + '{"event": "end"}', "row 61, column probs is empty"),
        ("run.json", "[" + JSON_LINES, "not JSON Lines"),
        ("run.jsonl", "", "no column of probabilities"),
    ],
    ids=range(7),
)
def test_a_damaged_file_names_the_cause(tmp_path, file_name, content, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        audit_content(tmp_path, content, file_name=file_name, step=0.2)


def test_nan_in_json_lines_refutes(tmp_path):
    text = JSON_LINES + json.dumps({"probs": [float("nan"), 0.5, 0], "payoffs": [1, 0, 1]})
    assert audit_content(tmp_path, text, file_name="run.jsonl", step=0.2).step("distribution").round == 61


def test_an_encrypted_archive_names_the_cause(tmp_path):
    np.savez(buffer := io.BytesIO(), strategies=VALUES[:, :3], payoffs=VALUES[:, 3:])
    data = bytearray(buffer.getvalue())
    data[data.index(b"PK\x01\x02") + 8] |= 1  # The encryption flag of the first member.
    with pytest.raises(lemmacheck.SetupError, match="encrypted"):
        audit_content(tmp_path, bytes(data), file_name="run.npz", step=0.2)
