"""A driver that dies, or a disk that fills, costs nothing that was published."""

import json
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

DYING = """
import os, signal, sys
from pyspark import SparkContext
from sparkmine.cli.main import run_job
from sparkmine.storage import publishing
from sparkmine.storage.paths.hadoop import HadoopPath

owner, name = (publishing.Draft, "write_table") if sys.argv[1] == "writing" else (HadoopPath, "move_to")
step = getattr(owner, name)

def step_then_die(*arguments):
    step(*arguments)
    if name == "move_to" and "previous" not in arguments[1].name:
        return
    SparkContext._gateway.proc.kill()
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, step_then_die)
run_job("baskets", sys.argv[2:])
"""


def arguments(folder, min_count):
    return "--input", "examples/baskets.csv", "--output", folder / "out", "--min-count", min_count


def published_count(folder):
    assert (folder / "out" / "_SUCCESS").exists()
    return json.loads((folder / "out" / "run.json").read_text())["thresholds"]["min_count"]


@pytest.mark.parametrize("moment", ["writing", "publishing"])
def test_a_killed_driver_leaves_the_previous_result(job, launch, tmp_path, moment):
    assert job("baskets", *arguments(tmp_path, 50))[0] == 0
    assert launch(sys.executable, "-c", DYING, moment, *arguments(tmp_path, 20), "--overwrite").returncode == -9
    for marked in tmp_path.glob("*/_SUCCESS"):
        assert {"run.json", "itemsets", "rules", "report.html"} <= {path.name for path in marked.parent.iterdir()}
    assert job("baskets", *arguments(tmp_path, 20), "--skip-existing")[1].startswith("Skipped")
    assert published_count(tmp_path) == 50
    assert job("baskets", *arguments(tmp_path, 20), "--overwrite")[0] == 0
    assert published_count(tmp_path) == 20


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path], capture_output=True, check=False
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_leaves_the_previous_result(job, small_disk):
    assert job("baskets", *arguments(small_disk, 50))[0] == 0
    (small_disk / "filler").write_bytes(b"x" * (shutil.disk_usage(small_disk).free - 30_000))
    with pytest.raises(Exception, match="No space left"):
        job("baskets", *arguments(small_disk, 2), "--overwrite")
    assert sorted(path.name for path in small_disk.iterdir()) == ["filler", "out"]
    assert published_count(small_disk) == 50
    (small_disk / "filler").unlink()
    assert job("baskets", *arguments(small_disk, 20), "--overwrite")[0] == 0
