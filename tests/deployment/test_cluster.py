"""Jobs on separate processes, from the packaged environment."""

import json

import pytest

import sparkmine as sm
from tests.deployment.algorithms import ALGORITHMS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def submit(cluster, launch, archive):
    def run(*arguments, packaged=True, **options):
        settings = (
            ["--extra-properties-file", "conf/standalone.properties", "--archives", f"{archive}#environment"]
            if packaged
            else []
        )
        small = ["--executor-cores", 1, "--executor-memory", "1g", "--conf", "spark.ui.enabled=false"]
        return launch(
            "spark-submit",
            "--master",
            cluster.master,
            *settings,
            *small,
            *arguments,
            PYSPARK_PYTHON="python3",
            **options,
        )

    return run


@pytest.fixture(scope="module")
def disturbed(cluster, submit):
    speculation = {
        "speculation": "true",
        "speculation.quantile": 0.5,
        "speculation.minTaskRuntime": "3s",
        "speculation.efficiency.enabled": "false",
    }
    settings = [part for name, value in speculation.items() for part in ("--conf", f"spark.{name}={value}")]
    done = submit(*settings, "tests/deployment/disturbed.py", cluster.folder, *cluster.workers)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("how", ["undisturbed", "fails", "hangs", "killed"])
def test_the_answer_is_the_local_one(cluster, disturbed, local_answers, name, how):
    assert disturbed["answers"][name][how] == local_answers[name]
    if how == "killed":
        assert f"killed in {name}" in disturbed["events"]
    elif how != "undisturbed":
        assert (cluster.folder / f"{name}-{how}-again").exists()


def test_nothing_is_written_in_the_install_folder(disturbed):
    assert disturbed["install_untouched"]


def test_a_job_finds_a_shipped_config(spark, submit, tmp_path):
    (tmp_path / "nightly.toml").write_text(f'input = "examples/baskets.csv"\noutput = "{tmp_path}/out"\nmin_count = 5')
    done = submit("--files", tmp_path / "nightly.toml", "jobs/baskets.py", "--config", "nightly.toml")
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    local = sm.FPGrowth(min_count=5).fit(sm.read_baskets(spark, "examples/baskets.csv"))
    assert sorted(sm.load(spark, tmp_path / "out").rules.collect()) == sorted(local.rules.collect())


def test_workers_without_the_package_are_named(submit, tmp_path):
    done = submit("jobs/baskets.py", "--input", "examples/baskets.csv", "--output", tmp_path / "out", packaged=False)
    assert done.returncode == 2
    assert "scripts/package" in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
