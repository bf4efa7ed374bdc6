"""Checks that the links, anchors, repository paths and tests that the manual names all exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS = "bench|cache|client|cmake|compiler|core|deploy|docs|examples|linker|service|tests|tools"
REPOSITORY_PATH = re.compile(rf"(?<![\w/.$-])(?:{FOLDERS})/[\w./*-]*")
PLACEHOLDER = re.compile(r"X\.Y|NAME|KIND")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def without_code_blocks(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", read(page))


def anchors_of(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", without_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?://)([^)]*)\)", without_code_blocks(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"the link to {link}"


def missing_paths(page: Path) -> Iterator[str]:
    for path in REPOSITORY_PATH.findall(read(page)):
        if not PLACEHOLDER.search(path) and not any(ROOT.glob(path.rstrip("./"))):
            yield f"the path {path}"


def missing_tests(page: Path) -> Iterator[str]:
    """The second column of the tables of promises has the starts of tests' names."""
    files = [ROOT / "tests/CMakeLists.txt", *(ROOT / "tests").rglob("*_test.cpp")]
    source = re.sub(r'"\s*\n\s*"', "", "".join(map(read, files)))  # Joins split string literals.
    for table in re.findall(r"\| Promise \| Test \|\n.*\n((?:\|.*\n)+)", read(page)):
        for row in table.splitlines():
            for name in row.split("|")[2].strip().split("; "):
                if f'"{name}' not in source:
                    yield f'the test "{name}"'


def main() -> None:
    faults = [
        f"{page.relative_to(ROOT)}: cannot find {fault}"
        for page in PAGES
        for check in (broken_links, missing_paths, missing_tests)
        for fault in check(page)
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
