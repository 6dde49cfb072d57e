"""Where a worker keeps its snippets' source files: `DIRECTORY/NUMBER/NAME`."""

import re


def source_path(directory: str, number: int, name: str) -> str:
    return f"{directory}/{number}/{name}"


def tidy(text: str, directory: str) -> str:
    """`text` with those paths cut down to the names. The files are gone by the time that anyone reads a traceback."""
    return re.sub(re.escape(directory) + r"/\d+/", "", text)
