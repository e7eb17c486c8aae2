"""The last lines of `deploy/dev test`, from small reports that pytest itself writes."""

import subprocess
import sys

import pytest

from support import ROOT

PASSES = "def test_one(): pass\n"


@pytest.fixture
def report(tmp_path):
    """Runs a module of tests, and leaves its report under the name of the run."""

    def write(source, run="cpu"):
        (tmp_path / "test_made_up.py").write_text(f"import pytest\n{source}")
        command = [sys.executable, "-Bm", "pytest", f"--junit-xml={run}.xml"]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        subprocess.run(command, cwd=tmp_path, env=env, capture_output=True)

    return write


@pytest.fixture
def summary(tmp_path):
    def run(*options):
        command = [sys.executable, ROOT / "deploy/summary.py", tmp_path, *options]
        process = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        return process.returncode, process.stdout.splitlines()

    return run


def skips(*reasons):
    return "".join(f"def test_{n}(): pytest.skip({text!r})\n" for n, text in enumerate(reasons))


def test_skips_are_listed_by_reason(report, summary):
    report(PASSES + skips("needs a GPU", "needs a GPU", "this machine has no IPv6"))
    assert summary("--not-run=the tests on a GPU: none was found") == (
        0,
        [
            "Skipped, needs a GPU: test_made_up (2)",
            "Skipped, this machine has no IPv6: test_made_up (1)",
            "NOT RUN: the tests on a GPU: none was found",
            "1 passed, 0 failed, 3 skipped",
        ],
    )


def test_what_ran_on_the_gpu_is_not_called_skipped(report, summary):
    report(skips("needs a GPU"))
    report("def test_0(): pass", run="cuda")
    assert summary() == (0, ["1 passed, 0 failed, 0 skipped"])


def test_a_missing_tool_fails_unless_it_cannot_be_installed(report, summary):
    report(PASSES + skips("needs helm", "c32ctl was built without ['hdf5']"))
    status, lines = summary()
    assert (status, lines[-1]) == (1, "1 passed, 2 failed, 0 skipped")
    assert lines[1].startswith("FAILED") and "needs helm" in lines[1]
    status, lines = summary("--unavailable=helm")
    assert (status, lines[-1]) == (1, "1 passed, 1 failed, 1 skipped")


def test_a_module_that_cannot_import_its_package_fails(report, summary):
    report(f"pytest.importorskip('no_such_package')\n{PASSES}")
    status, (line, totals) = summary()
    assert (status, totals) == (1, "0 passed, 1 failed, 0 skipped")
    assert "could not import 'no_such_package'" in line and "test_made_up" in line


def test_failed_tests_and_steps_are_counted(report, summary):
    assert summary("--failed=mypy") == (1, ["FAILED: mypy", "0 passed, 1 failed, 0 skipped"])
    report(f"{PASSES}def test_wrong(): assert False\ndef test_broken(no_such_fixture): pass")
    assert summary("--failed=Tests") == (1, ["FAILED: Tests", "1 passed, 2 failed, 0 skipped"])
