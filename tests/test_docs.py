"""The docs' commands run, and the option reference matches the options."""

import re
import shlex
from pathlib import Path

import pytest

from sparkmine.cli.reference import reference

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/baskets-guide.md", "docs/churn-guide.md", "docs/segments-guide.md"]
)
def test_the_commands_of_a_page_run(spark, job, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)

    def rooted(text):
        # The JVM keeps the working folder that it started in.
        return re.sub(r"\b(examples|conf)/", f"{ROOT}/\\1/", text).replace("out/", f"{tmp_path}/out/")

    ran, names = 0, {"spark": spark}
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "python":
            exec(rooted(block), names)
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("scripts/sparkmine "):
                status, _, err = job(*shlex.split(rooted(line), comments=True)[1:])
                assert status == 0, err
                ran += 1
    assert ran


def test_the_option_reference_is_current():
    assert (ROOT / "docs" / "options.md").read_text() == reference(), (
        "Run: python -m sparkmine.cli.reference > docs/options.md"
    )


def test_the_configs_run(job, tmp_path):
    for command in ("baskets", "kmeans", "tree", "forest", "boosting", "predict"):
        model = ["--model", tmp_path / "tree"] if command == "predict" else []
        status, _, err = job(command, "--config", f"conf/{command}.toml", "--output", tmp_path / command, *model)
        assert status == 0, err
