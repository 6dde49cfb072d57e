"""Finds the pages' blocks of code."""

import re
from dataclasses import dataclass

from tests.jvm.jdk import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    setting: str
    """The word after the language, if any: what the example needs around it."""
    code: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def every_block() -> list[Block]:
    found = []
    for page in PAGES:
        text = page.read_text()
        for match in re.finditer(r"^```(\w*) ?(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            found.append(Block(page.name, text.count("\n", 0, match.start()) + 1, *match.groups()))
    return found


def blocks(language: str) -> list[Block]:
    """Those that can run by themselves."""
    return [block for block in every_block() if block.language == language and block.setting != "excerpt"]
