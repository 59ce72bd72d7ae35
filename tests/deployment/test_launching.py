"""The documented ways to start a job."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from pyspark.sql.pandas.utils import require_minimum_pandas_version

from tests.deployment.conftest import ROOT

DEPLOYING = (ROOT / "docs" / "deploying.md").read_text()
SUBMIT_LINES = re.findall(r"^spark-submit .*", DEPLOYING.replace("\\\n", ""), re.MULTILINE)
JAVAS = sorted({java.resolve().parents[1] for java in Path("/usr/lib/jvm").glob("*/bin/java")})


def test_a_venv_of_an_older_python_is_rebuilt_once(launch, tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tools := tmp_path / ".venv" / "bin").mkdir(parents=True)
    for name in ("python", "pip"):
        (tools / name).write_text(f'#!/bin/sh\n{sys.executable} -c "import sys; sys.version_info = (3, 11); $2"')
        (tools / name).chmod(0o755)
    ensure = "bash", "-ec", "source scripts/environment.sh; ensure_venv"
    first, second = launch(*ensure, cwd=tmp_path), launch(*ensure, cwd=tmp_path)
    assert "Rebuilding" in first.stderr
    assert (second.returncode, second.stderr) == (0, "")
    assert launch(tools / "python", "-c", "import sys; print(sys.version)").stdout.strip() == sys.version


def test_a_call_that_needs_pandas_in_pyspark_fails_a_test():
    with pytest.raises(FutureWarning, match="pandas"):
        require_minimum_pandas_version()


@pytest.mark.slow
@pytest.mark.parametrize("java", JAVAS, ids=lambda home: home.name)
def test_the_first_command_prints_only_its_progress(launch, tmp_path, java):
    command = re.search(r"^scripts/(sparkmine .*) --output", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    done = launch(*shlex.split(command), "--output", tmp_path / "out", JAVA_HOME=str(java))
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if not re.match(r"\d\d:\d\d:\d\d ", line)] == []


def test_every_submit_line_adds_to_the_clusters_settings():
    assert SUBMIT_LINES
    assert [line for line in SUBMIT_LINES if " --extra-properties-file conf/" not in line] == []


@pytest.mark.slow
def test_a_submitted_zip_runs_with_the_clusters_settings_and_ours(launch, tmp_path):
    """The zip's code differs from the installed code, so the job fails unless the workers use the zip too."""
    shutil.copytree(ROOT / "sparkmine", tmp_path / "source" / "sparkmine", ignore=shutil.ignore_patterns("*.pyc"))
    (tmp_path / "source" / "sparkmine" / "version.py").write_text('__version__ = "zipped"')
    archive = shutil.make_archive(tmp_path / "sparkmine", "zip", tmp_path / "source")
    defaults = f"enabled true\nspark.eventLog.compress false\nspark.eventLog.dir {tmp_path}"
    (tmp_path / "spark-defaults.conf").write_text(f"spark.eventLog.{defaults}")
    submit, *arguments = shlex.split(SUBMIT_LINES[0])
    # Not from the project's root, since a local worker imports from its working folder first.
    for name in ("conf", "examples", "jobs"):
        (tmp_path / name).symlink_to(ROOT / name)
    place = {"cwd": tmp_path, "SPARK_CONF_DIR": str(tmp_path), "PYTHONPATH": ""}
    done = launch(submit, "--py-files", archive, *arguments, "--output", tmp_path / "out", **place)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert '"zipped"' in (tmp_path / "out" / "run.json").read_text()
    [events] = tmp_path.glob("eventlog*/events*")
    assert '"spark.driver.memory":"4g"' in events.read_text()
