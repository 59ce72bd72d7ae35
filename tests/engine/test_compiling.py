"""Compiled code is reused for as long as its sources are the same, and no longer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL = "from sparkmine.engine.compiling import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
CALL = "from toy.trees.growing.kernels.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    """A kernel calls one in another folder, which reads a constant from a third."""
    sources = {
        "trees/growing/kernels/outer.py": KERNEL.format(
            "from toy.table.kernels import inner", "outer", "inner.inner()"
        ),
        "table/kernels/inner.py": KERNEL.format("from ...limits import MOST", "inner", "MOST + 10"),
        "limits/__init__.py": "MOST = 1",
        "unrelated.py": "",
    }
    for name, source in sources.items():
        (path := tmp_path / "source" / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    for folder, _, _ in (tmp_path / "source" / "toy").walk():
        (folder / "__init__.py").touch()
    return tmp_path / "source" / "toy"


def answer_and_cache_hits(package, place=None):
    path = os.pathsep.join(map(str, [place or package.parent, Path(__file__).parents[2]]))
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(package.parents[1] / "cache")}
    printed = subprocess.check_output([sys.executable, "-B", "-c", CALL], env=environment, text=True)
    return tuple(map(int, printed.split()))


def test_a_change_in_any_imported_file_compiles_again(package):
    assert answer_and_cache_hits(package) == (11, 0)
    inner = package / "table/kernels/inner.py"
    inner.write_text(inner.read_text().replace("10", "20"))
    assert answer_and_cache_hits(package) == (21, 0)
    (package / "limits/__init__.py").write_text("MOST = 2")
    assert answer_and_cache_hits(package) == (22, 0)


def test_the_same_sources_in_a_zip_reuse_the_code(package, tmp_path):
    assert answer_and_cache_hits(package) == (11, 0)
    (package / "unrelated.py").write_text("CHANGED = True")
    assert answer_and_cache_hits(package, shutil.make_archive(tmp_path / "toy", "zip", package.parent)) == (11, 1)
