"""Adds up a folder of JUnit reports. Further arguments name the steps that failed."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case):
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(folder, *failed_steps):
    reports = map(ElementTree.parse, Path(folder).glob("*.xml"))
    counts = Counter(outcome(case) for report in reports for case in report.iter("testcase"))
    for step in failed_steps:
        print(f"FAILED: {step}")
    # A linter, or a runner that broke, fails without a test case to show for it.
    failed = max(counts["failed"], len(failed_steps))
    print(f"{counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
