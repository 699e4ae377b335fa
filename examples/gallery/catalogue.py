"""Every entry of the gallery, and what counts as checking one."""

import importlib
import pkgutil
from pathlib import Path

import lemmacheck


def entries(prefix=""):
    """The faulty and the correct entries of the modules whose names start with `prefix`."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [
        importlib.import_module(f"examples.gallery.{name}") for name in names if name.startswith(prefix)
    ]
    return [
        entry for module in modules for kind in ("FAULTY", "CORRECT") for entry in getattr(module, kind, [])
    ]


def check(entry, seed=0):
    return lemmacheck.check(entry.subject, entry.claim, seed=seed, **entry.options)


def as_expected(entry, result):
    """A correct subject holds. A faulty one is refuted at its check, by a case that replays."""
    if entry.breaks is None:
        return result.verdict == "holds"
    code = {name: value for name, value in entry.options.items() if name == "reference"}
    return result.step(entry.breaks).verdict == "refuted" and (
        lemmacheck.replay(result.counterexample, entry.subject, **code).step(entry.breaks).verdict
        == "refuted"
    )
