"""Checkpoints: safetensors with a versioned record and a checksum. Opening one never runs code."""

import hashlib
import os
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialise
from torch import Tensor

from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import Family, validate_design
from lemmacheck.impl.metacritic.methods import Model, create_model
from lemmacheck.impl.metacritic.results import SHIPPED, Record, Training

FORMAT = "1"
MAX_BYTES = 1_000_000_000
MOMENTS = "adam/"


class Header(Record):
    design: Design
    training: Training


class Checkpoint(NamedTuple):
    model: Model
    training: Training
    moments: dict[int, dict[str, Tensor]]
    """Adam's state, which only an unfinished run keeps."""


def compute_checksum(header: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """The file is replaced in one move, so a kill leaves the old one or the new one."""
    tensors = dict(checkpoint.model.state_dict())
    for index, moments in checkpoint.moments.items():
        tensors |= {f"{MOMENTS}{index}/{name}": moment for name, moment in moments.items()}
    tensors = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
    header = Header(design=checkpoint.model.design, training=checkpoint.training).model_dump_json()
    metadata = {"lemmacheck": FORMAT, "header": header, "sha256": compute_checksum(header, tensors)}
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe cannot be replaced or resumed from, so it gets the finished run alone.
            if not checkpoint.moments:
                path.write_bytes(serialise(tensors, metadata))
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                file.write(serialise(tensors, metadata))
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise MetaCriticError(f"Cannot write {path}: {error.strerror}.") from None


def is_checkpoint(path: Path) -> bool:
    """Whether the file is a safetensors file with lemmacheck's metadata."""
    try:
        with safe_open(path, "pt") as file:
            return "lemmacheck" in (file.metadata() or {})
    except SafetensorError, OSError:
        return False


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    if not path.is_file():
        raise MetaCriticError(f"There is no checkpoint file {path}. `lemmacheck metacritic train` makes one.")
    if path.stat().st_size > MAX_BYTES:
        raise MetaCriticError(f"{path} is larger than the limit of {MAX_BYTES // 10**6:,} MB.")
    try:
        with torch.device("cpu"), safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise MetaCriticError(f"{path} is damaged, or is not a safetensors file ({error}).") from None
    if "lemmacheck" not in metadata:
        raise MetaCriticError(f"{path} is a safetensors file, but not a lemmacheck checkpoint.")
    if metadata["lemmacheck"] != FORMAT:
        raise MetaCriticError(
            f"{path} has format {metadata['lemmacheck']}, which this lemmacheck cannot read. Upgrade it."
        )
    if metadata.get("sha256") != compute_checksum(metadata.get("header", ""), tensors):
        raise MetaCriticError(f"{path} is damaged: its checksum is wrong. Copy it again, or train anew.")
    try:
        return Header.model_validate_json(metadata["header"]), tensors
    except ValidationError as error:
        raise MetaCriticError(
            f"{path} has a record that cannot be read: {error.errors()[0]['msg']}."
        ) from None


def load_checkpoint(path: Path, family: Family) -> Checkpoint:
    """The model is built to the design in the file, which need not be the family's present one."""
    header, tensors = read_checkpoint(path)
    design, training = header.design, header.training
    if training.family not in (family.name, family.trained_on):
        raise MetaCriticError(f"{path} was trained on {training.family!r}, not on {family.name!r}.")
    if describe_interface(design) != describe_interface(family.design):
        raise MetaCriticError(
            f"{path} is for {describe_interface(design)}, "
            f"but the family has {describe_interface(family.design)}."
        )
    validate_design(design, f"The design in {path}")
    moments: dict[int, dict[str, Tensor]] = {}
    for key in [key for key in tensors if key.startswith(MOMENTS)]:
        _, index, name = key.split("/")
        moments.setdefault(int(index), {})[name] = tensors.pop(key)
    with torch.random.fork_rng([]):
        model = create_model(family, training.method, design)
    try:
        model.load_state_dict(tensors)
    except RuntimeError:
        raise MetaCriticError(f"{path} has weights that do not fit the design in its own record.") from None
    return Checkpoint(model, training, moments)


def describe_interface(design: Design) -> str:
    kind = "discrete" if design.head == "discrete" else "continuous"
    return f"states of size {design.states} and {kind} actions of size {design.actions}"


def shipped_path(family: Family, method: str) -> Path:
    return SHIPPED / f"{family.trained_on or family.name}.{method}.safetensors"


def shipped_critic(
    family: Family, method: Literal["meta-critic", "blind-critic"] = "meta-critic"
) -> MetaCritic:
    critic = load_checkpoint(shipped_path(family, method), family).model
    assert isinstance(critic, MetaCritic)
    return critic
