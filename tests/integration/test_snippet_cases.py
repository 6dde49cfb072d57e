"""Every shared case, through the real command."""

import pytest

from tests.support.cli import executioner, report_of, words_for
from tests.support.snippets import check, load_cases

CASES = {case["id"]: case for case in load_cases()}
EXIT_CODES = {None: 0, "python": 1, "conversion": 1, "worker_died": 4, "deadline_exceeded": 124}


def run_and_check(case, *flags):
    done = executioner("run", *flags, *words_for(case))
    check(case, report_of(done.stdout))
    assert done.returncode == EXIT_CODES[case["expect"].get("error", {}).get("kind")]
    assert done.stderr == b""


@pytest.mark.parametrize("name", CASES)
def test_a_case_ends_as_expected(server, name):
    run_and_check(CASES[name], "--connect", server.target)


@pytest.mark.parametrize("name", ["pool-fork", "segfault-keeps-earlier-output", "native-call-holds-the-gil"])
def test_a_case_needs_no_running_server(name):
    run_and_check(CASES[name])
