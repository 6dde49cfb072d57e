"""Every shared case, through the Java client."""

import re

import jpype
import pytest

from executioner.cli.json_forms import to_json
from tests.jvm.jdk import api, builder, snippet
from tests.jvm.objects import from_java, to_java
from tests.support.snippets import check, load_cases

CASES = {case["id"]: case for case in load_cases()}


@pytest.fixture(scope="module")
def py():
    with builder().start() as client:
        yield client


def describe(exception):
    name = str(exception.getClass().getSimpleName()).removesuffix("Exception")
    error = {"kind": re.sub("(?<=.)(?=[A-Z])", "_", name).lower(), "message": str(exception.getMessage())}
    if error["kind"] == "python":
        error |= {"type": str(exception.type()), "message": str(exception.pythonMessage())}
        error |= {"line": int(exception.line()), "traceback": str(exception.traceback())}
    elif error["kind"] == "worker_died":
        error |= {"line": int(exception.line()), "traceback": str(exception.pythonStack())}
        if exception.signal().isPresent():
            error["signal"] = str(exception.signal().get())
        if exception.exitCode().isPresent():
            error["exit_code"] = int(exception.exitCode().getAsInt())
    return error


def report_of(py, case):
    """What the command line would print for what Java was given."""
    work = snippet(case["code"], case.get("timeout", 60)).outputs(*case.get("outputs", []))
    for name, value in case.get("inputs", {}).items():
        work = work.input(name, to_java(value))
    try:
        with py.run(work) as result:
            outputs = {str(name): to_json(from_java(result.get(name))) for name in result.outputs().keySet()}
            ending, error = result, None
    except jpype.JException as exception:
        if not isinstance(exception, api("error.ExecutionerException")):
            raise
        outputs, ending, error = {}, exception, describe(exception)
    printed = {"stdout": str(ending.stdout()), "stderr": str(ending.stderr())}
    return {"ok": error is None, "outputs": outputs, "error": error, **printed}


@pytest.mark.parametrize("name", CASES)
def test_a_case_ends_as_expected_and_the_client_goes_on(py, name):
    check(CASES[name], report_of(py, CASES[name]))
    assert py.eval(snippet("6 * 7")).asLong() == 42
