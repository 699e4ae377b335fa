"""Runs of gallery learners, written as logs."""

import numpy as np

import lemmacheck
from lemmacheck.properties.learners.phases import Constant, Loop, Noise
from lemmacheck.properties.learners.program import Program


def build_noisy_program(action_count=3, round_count=300, seed=0, gap=0.05):
    length = round_count // 2
    phases = Noise(length=length, coins=False, seed=seed, gap=gap), Noise(length=length, seed=seed)
    return Program(actions=action_count, phases=phases)


def build_loop_program(loop_length, constant_length):
    return Program(actions=2, phases=(Loop(length=loop_length), Constant(length=constant_length)))


def record_rows(learner, program, number_format="", *, bandit=False, first_action=0, seed=0):
    """Return the header, then a row of strings for each round."""
    run = lemmacheck.play(learner, program, bandit=bandit, seed=seed)
    if not bandit:
        return format_rows(run.strategies, run.payoffs, number_format, first_action)
    drawn_payoffs = np.take_along_axis(run.payoffs, run.drawn[:, None], axis=1)
    header, *rows = format_rows(run.strategies, drawn_payoffs, number_format, first_action)
    rows = [[*row, str(action + first_action)] for row, action in zip(rows, run.drawn, strict=True)]
    return [[*header[:-1], "payoff", "action"], *rows]


def format_rows(strategies, payoffs, number_format="", first_action=0):
    arrays = {"prob": strategies, "payoff": payoffs}
    header = [f"{stem}_{first_action + index}" for stem in arrays for index in range(arrays[stem].shape[1])]
    values = np.hstack([strategies, payoffs]).tolist()
    return [header, *([format(value, number_format) for value in row] for row in values)]


def add_column(rows, name, values):
    return [[str(value), *row] for value, row in zip([name, *values], rows, strict=True)]


def replace_cell(rows, row_index, column_index, text):
    copy = [list(row) for row in rows]
    copy[row_index][column_index] = text
    return copy


def join_rows(rows, separator=",", line_end="\n"):
    return "".join(separator.join(row) + line_end for row in rows)


def audit_content(directory, content, claim="hedge", file_name="run.csv", **options):
    """Write `content` (rows, text or bytes) to a file in `directory`, and audit it."""
    path = directory / file_name
    text = join_rows(content) if isinstance(content, list) else content
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return lemmacheck.audit(path, claim, **options)
