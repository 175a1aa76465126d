"""A wheel and a git install each run the main job from a chatbot's folder."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distributions
from pathlib import Path

import pytest

from tests.processes import chatbot_folder, program
from tests.samples import ROOT, SAMPLE_LOG


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(kind, tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if kind == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@test.invalid", "commit", "-m", "test"],
        ):
            run(program("git"), *step, cwd=source)
        requirement = f"git+file://{source}"

    home = tmp_path / "venv"
    venv.create(home, with_pip=True)
    run(home / "bin/pip", "install", "--no-deps", requirement)
    shutil.rmtree(source)
    # Borrow the dependencies. A folder named in a .pth file does not bring in its own editable install.
    (packages,) = home.glob("lib/*/site-packages")
    Path(packages, "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    table = run(home / "bin/intentscout", "discover", SAMPLE_LOG, cwd=chatbot_folder(tmp_path / "bot"))
    assert "gift_card" in table
    assert run(home / "bin/python", "-c", "import models; print(models.__file__)", cwd=home).startswith(str(packages))


def test_no_dependency_is_under_the_gpl():
    def licences(package):
        # The License field may hold the whole text of bundled notices; its first line is the package's own.
        declared = (
            package.metadata.get("License-Expression") or (package.metadata.get("License") or " ").splitlines()[0]
        )
        return " ".join([declared, *(c for c in package.metadata.get_all("Classifier", []) if c.startswith("License"))])

    named = {package.name: licences(package) for package in distributions()}
    assert "LGPL" in named["psycopg"]
    assert [name for name, licence in named.items() if "GPL" in licence.replace("LGPL", "")] == []
