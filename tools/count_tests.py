"""Adds up the JUnit reports in a folder, from GoogleTest, CTest and pytest."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in marks or case.get("status") == "notrun" else "passed"


def main() -> None:
    reports = Path(sys.argv[1]).rglob("*.xml")
    counts = Counter(
        outcome(case) for report in reports for case in ElementTree.parse(report).iter("testcase")
    )
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")


if __name__ == "__main__":
    main()
