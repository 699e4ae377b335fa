"""A subject's file imports as it would under `python FILE.py`."""

import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import lemmacheck

ROOT = Path(__file__).parents[2]


def test_a_process_pool_can_import_the_subjects_file(write_subject):
    write_subject(
        "if not results:\n"
        "    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:\n"
        "        results.append(pool.submit(double, 4).result())\n"
        "assert results == [8]",
        "import multiprocessing; from concurrent.futures import ProcessPoolExecutor; results = []",
    )
    assert lemmacheck.check("mine.py:subject", "mine.py:CLAIM").verdict == "holds"


def test_a_neighbour_shadows_a_library_for_the_subject_only(write_subject):
    Path("statistics.py").write_text("def twice(x): return 2 * x")
    write_subject("return twice(x)", "from statistics import twice")
    assert lemmacheck.check("mine.py:subject", "mine.py:CLAIM").verdict == "holds"
    assert sys.modules["statistics"] is statistics


def test_a_file_named_like_a_library_can_import_that_library(write_subject):
    write_subject()
    Path("operator.py").write_text("import operator\ndef subject(x): return operator.add(x, x)")
    assert lemmacheck.check("operator.py:subject", "mine.py:CLAIM").verdict == "holds"


def test_each_directory_has_its_own_neighbours(write_subject):
    write_subject()
    for factor, verdict in ((2, "holds"), (3, "refuted")):
        Path(f"v{factor}").mkdir()
        Path(f"v{factor}/constants.py").write_text(f"FACTOR = {factor}")
        Path(f"v{factor}/code.py").write_text(
            "from constants import FACTOR\ndef subject(x): return FACTOR * x"
        )
        assert lemmacheck.check(f"v{factor}/code.py:subject", "mine.py:CLAIM").verdict == verdict


def test_a_clone_without_symbolic_links_imports(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src", symlinks=True)
    (link := tmp_path / "src/lemmacheck/theory").unlink()
    link.write_text("../../theory")
    shutil.copytree(ROOT / "theory", tmp_path / "theory")
    script = "import lemmacheck.theory as theory; print(theory.__file__)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "src", text=True)
    assert Path(output.strip()) == tmp_path / "theory/__init__.py"
