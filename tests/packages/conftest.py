import os
import shutil
import sys

import pytest

import executioner
from tests.jvm import jdk
from tests.packages.support import CONSUMER, Program, check, tool


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """The server's wheel, with all that it needs and one small package more."""
    folder = tmp_path_factory.mktemp("some wheels")
    check(sys.executable, "-m", "pip", "wheel", "--wheel-dir", folder, jdk.ROOT, "six")
    return folder


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The consumer, as Maven builds it against the installed artifacts."""
    project = shutil.copytree(CONSUMER, tmp_path_factory.mktemp("maven") / "my project")
    copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    check("mvn", "-B", "-q", f"-Dexecutioner={executioner.__version__}", "package", copy, cwd=project)
    return Program(project)


@pytest.fixture
def variables(tmp_path, wheels):
    """No Python is named, nothing is cached, and the PATH has the tests' own Python and no uv."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    return jdk.environment(
        {
            "PATH": f"{tools}:/usr/bin:/bin",
            "EXECUTIONER_CACHE": str(tmp_path / "the cache"),
            "EXECUTIONER_WHEELS": str(wheels),
        }
    )


@pytest.fixture
def with_uv(variables, tmp_path):
    (tmp_path / "bin/uv").symlink_to(tool("uv"))
    return variables
