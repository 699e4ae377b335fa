"""A damaged or mismatched checkpoint gets an error that names the cause."""

import json
from dataclasses import replace

import pytest

pytest.importorskip("torch")
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from lemmacheck import SetupError, metacritic
from lemmacheck.impl.metacritic.checkpoints import compute_checksum, shipped_path
from lemmacheck.impl.metacritic.families import FAMILIES, SINE

GOOD = shipped_path(SINE, "meta-critic")


def refused(path, message, family="sine"):
    with pytest.raises(SetupError, match=message):
        metacritic.evaluate(family, checkpoint=path, tasks=2)


def metadata():
    with safe_open(GOOD, "pt") as file:
        return file.metadata()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: data[:-1],
        lambda data: data + b"\n",
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'"F32"', b'"I32"', 1),
        lambda data: data.replace(b'seed\\":0', b'seed\\":1', 1),
        lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    ],
    ids=["empty", "cut header", "cut end", "longer", "one bit", "dtype", "record", "text"],
)
def test_damage(tmp_path, damage):
    (tmp_path / "file").write_bytes(damage(GOOD.read_bytes()))
    refused(tmp_path / "file", "is damaged")


def test_files_of_other_kinds(tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "pickle")
    save_file({"weight": torch.ones(2)}, tmp_path / "foreign")
    save_file(load_file(GOOD), tmp_path / "newer", metadata() | {"lemmacheck": "2"})
    refused(tmp_path / "pickle", "not a safetensors file")
    refused(tmp_path / "foreign", "not a lemmacheck checkpoint")
    refused(tmp_path / "newer", "has format 2")
    refused(tmp_path / "absent", "There is no checkpoint file")
    refused(tmp_path, "There is no checkpoint file")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 8}, "do not fit the design"),
        ({"width": 10**9}, "width=1000000000"),
        ({"head": 1}, "record"),
    ],
)
def test_a_record_that_does_not_describe_its_weights(tmp_path, change, message):
    header, tensors = json.loads(metadata()["header"]), load_file(GOOD)
    header["design"] |= change
    signed = {"header": json.dumps(header), "sha256": compute_checksum(json.dumps(header), tensors)}
    save_file(tensors, tmp_path / "file", metadata() | signed)
    refused(tmp_path / "file", message)


def test_mismatches():
    refused(GOOD, "trained on 'sine', not on 'cartpole'", "cartpole")
    refused(GOOD, "continuous actions of size 1, but the family", replace(FAMILIES["bandit-2"], name="sine"))
    refused([GOOD, GOOD], "a second checkpoint of meta-critic")
