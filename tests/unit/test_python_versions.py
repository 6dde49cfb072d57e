"""Which versions of Python a project allows."""

import pytest

from executioner.errors import InvalidRequestError
from executioner.launch import versions


@pytest.mark.parametrize(
    ("project", "pin", "expected"),
    [
        ("", b"", []),
        ("[project]\nrequires-python = '>=3.12, <3.14'", b"", ["3.13", "3.12"]),
        ("[project]\nrequires-python = '~=3.11.4'", b"", ["3.11"]),
        ("[project]\nrequires-python = '>=3.9,!=3.13.*,<3.14.1'", b"", ["3.12", "3.14", "3.11"]),
        ("[tool.poetry.dependencies]\npython = '~3.12'", b"", ["3.12"]),
        ("[tool.mypy]\npython = '3.8'", b"", []),
        ("[project]\nrequires-python = '>=3.11'", b"# 3.9 is too old\r\ncpython-3.14.1\r\n", ["3.14"]),
        ("", "3.12\r\n".encode("utf-16"), ["3.12"]),
    ],
)
def test_the_first_is_the_one_to_fetch(tmp_path, project, pin, expected):
    (tmp_path / "pyproject.toml").write_text(project)
    (tmp_path / ".python-version").write_bytes(pin)
    assert versions.declared(tmp_path / "pyproject.toml") == expected


def test_a_project_for_older_ones_is_refused(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project]\nrequires-python = '<3.11'")
    with pytest.raises(InvalidRequestError, match=r"is for Python <3\.11, and 3\.11 or newer"):
        versions.declared(tmp_path / "pyproject.toml")
