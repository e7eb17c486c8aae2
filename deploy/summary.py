"""Prints the last lines of a test run: what was skipped and why, what failed, and the totals."""

import argparse
import ast
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# The reasons for which a test may be skipped: things that deploy/dev cannot provide. Any other skip
# is a failure, so that a tool that failed to install cannot turn its tests off.
ALLOWED_SKIPS = [
    r"needs a GPU",
    r"needs \d+ GiB of .*",
    r"the CUDA toolkit is not installed|needs nvcc|built without CUDA",
    r"could not import '(torch|cupy|jax)'.*",
    r"needs systemd-analyze|needs Debian's common licences",
    r"this (machine|file system|build) .*",
    r"only root can .*",
    r"needs a whole build folder, without sanitizers",
    r"the public test file .* is absent",
]


class Result(NamedTuple):
    group: str  # the test's module, or a C test's folder
    name: str
    outcome: str  # "passed", "failed" or "skipped"
    reason: str = ""


def skip_reason(skipped: ElementTree.Element) -> str:
    reason = skipped.get("message", "")
    if reason == "collection skipped":  # a whole module: pytest gives (path, line, reason)
        reason = ast.literal_eval(skipped.text or "")[2].removeprefix("Skipped: ")
    return " ".join(reason.split()) or "no reason given"


def read_result(case: ElementTree.Element) -> Result:
    name = case.get("name", "")
    group = (case.get("classname") or name).removeprefix("tests.").split("/")[0]
    if case.find("failure") is not None or case.find("error") is not None:
        return Result(group, name, "failed")
    if (skipped := case.find("skipped")) is not None:
        return Result(group, name, "skipped", skip_reason(skipped))
    return Result(group, name, "passed")


def print_by_reason(title: str, results: set[Result]) -> None:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        groups[result.reason][result.group] += 1
    for reason, counts in sorted(groups.items()):
        listed = ", ".join(f"{group} ({count})" for group, count in sorted(counts.items()))
        print(f"{title}, {reason}: {listed}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the JUnit reports of ctest and pytest")
    for flag, value, meaning in [
        ("--failed", "STEP", "a step that failed"),
        ("--not-run", "TEXT", "a whole group of tests that was left out, and why"),
        ("--unavailable", "TOOL", "a tool that deploy/dev has no way to install on this machine"),
    ]:
        parser.add_argument(flag, metavar=value, help=meaning, action="append", default=[])
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    reports = map(ElementTree.parse, options.folder.glob("*.xml"))
    results = [read_result(case) for report in reports for case in report.iter("testcase")]
    allowed = ALLOWED_SKIPS + [f"needs {re.escape(tool)}" for tool in options.unavailable]

    skips = {result for result in results if result.outcome == "skipped"}
    wrong = {skip for skip in skips if not any(re.fullmatch(each, skip.reason) for each in allowed)}
    # A test that the CPU's run skips may well have run in the GPU's.
    ran = {(result.group, result.name) for result in results if result.outcome != "skipped"}
    never_ran = {skip for skip in skips - wrong if (skip.group, skip.name) not in ran}

    print_by_reason("Skipped", never_ran)
    for text in options.not_run:
        print(f"NOT RUN: {text}")
    print_by_reason("FAILED: skipped for something that deploy/dev should provide", wrong)
    for step in options.failed:
        print(f"FAILED: {step}")

    counts = Counter(result.outcome for result in results)
    # A linter, or a runner that broke, fails without a test case to show for it.
    failed = max(counts["failed"], len(options.failed)) + len(wrong)
    skipped = len({(skip.group, skip.name) for skip in never_ran})
    print(f"{counts['passed']} passed, {failed} failed, {skipped} skipped")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
