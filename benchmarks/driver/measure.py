"""Runs one case in a new JVM."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from driver.plan import TIMER, Case
from driver.results import Results

HOME = Path(__file__).resolve().parent.parent
JAVA = str(Path(os.environ["JAVA_HOME"], "bin", "java")) if os.environ.get("JAVA_HOME") else "java"
UNSET = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_LIMIT_SECONDS = 120
_SCRIPTS = {"loop": "minilm.py", "jupyter": "jupyter_kernel.py"}


class CaseError(Exception):
    """A case gave no figures, for this reason."""


def measure(case: Case, results: Results, jvm_options: list[str]) -> None:
    install_log = Path(sys.prefix).parent / f"{case.contender}.failed"
    if install_log.exists():
        raise CaseError(f"did not install: {_reason(install_log.read_text())}")
    if case.how == "turns":
        _in_turns(case, results)
        return
    options = [*_touched_heap(case.heap_gib), f"-Dbench.packages={sysconfig.get_path('platlib')}", *jvm_options]
    if case.how == "probe":
        output = _java(case, *options, "dev.executioner.bench.Probe", case.name)
    elif case.how == "script":
        output = _run(case, [sys.executable, f"python/{_SCRIPTS[case.contender]}", case.name])
    elif case.how == "spark":
        output = _run(case, _spark_command(case))
    else:
        output, percentiles = _jmh(case, options)
        timer_cost = 0 if case is TIMER else results.timer_cost()
        for rank in (50, 99):
            results.add(case.name, f"p{rank}", (percentiles[f"{rank}.0"] - timer_cost) / case.items)
    printed = re.findall(r"^@figure (\S+) (\S+) (\S+)$", output, re.MULTILINE)
    scale = {"cpu": 1 / case.items, "rate": case.items}
    for (name, figure), value in {(name, figure): value for name, figure, value in printed}.items():
        results.add(name, figure, float(value) * scale.get(figure, 1))


def _touched_heap(gib: int) -> list[str]:
    """On a virtual machine, the first touch of a page costs more than a call. So the heap may not grow either.

    After a marking cycle, G1 may add fresh pages for each large array instead of collecting the last one.
    """
    return [f"-Xms{gib}g", f"-Xmx{gib}g", "-XX:+AlwaysPreTouch"]


def _in_turns(case: Case, results: Results) -> None:
    """Two ways to start, whose difference is smaller than the machine's drift."""
    with tempfile.TemporaryDirectory() as cache:
        if case.work == "command":
            command = [str(Path(sys.executable).with_name("executioner")), "run", "-c", "pass"]
            sides = {
                "executioner": lambda: _nanos_of(case, command),
                "process": lambda: _nanos_of(case, [sys.executable, "-c", "import numpy"]),
            }
        else:
            sides = {
                "managed": lambda: _nanos_to_start(cache, ""),
                "executioner": lambda: _nanos_to_start(cache, str(*Path(cache).glob("environments/*/bin/python"))),
            }
        _, *turns = ({name: side() for name, side in sides.items()} for _ in range(16))
    for name in sides:
        results.add(f"{case.work}/{name}", "p50", statistics.median(each[name] for each in turns))


def _nanos_of(case: Case, command: list[str]) -> float:
    start = time.perf_counter_ns()
    done = subprocess.run(command, env=_environment(case), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise CaseError(_reason(done.stderr))
    return time.perf_counter_ns() - start


def _nanos_to_start(cache: str, python: str) -> float:
    case = Case("warm", "executioner")
    output = _java(case, "dev.executioner.bench.Probe", case.name, EXECUTIONER_CACHE=cache, EXECUTIONER_PYTHON=python)
    return float(output.partition(" p50 ")[2].split()[0])


def _jmh(case: Case, options: list[str]) -> tuple[str, dict[str, float]]:
    with tempfile.NamedTemporaryFile() as file:
        output = _java(
            case,
            *("-XX:TieredStopAtLevel=1", "-Djmh.ignoreLock=true", "org.openjdk.jmh.Main", f"Timed.{case.how}"),
            *("-p", f"name={case.name}", "-bm", "sample", "-tu", "ns", "-f", "1", "-t", str(case.threads)),
            *("-wi", "2", "-w", f"{case.warm_up * 500:.0f}ms", "-i", "1", "-r", f"{case.seconds * 1000:.0f}ms"),
            *("-foe", "true", "-rf", "json", "-rff", file.name, "-jvmArgs", " ".join(f'"{o}"' for o in options)),
        )
        return output, json.load(file)[0]["primaryMetric"]["scorePercentiles"]


def _java(case: Case, *arguments: str, **variables: str) -> str:
    jars = (HOME / "target/classpath").read_text().split(os.pathsep)
    if case.work in ("start", "warm"):  # Searching the peers' jars would count as our start.
        jars = [jar for jar in jars if jar.endswith("executioner-client.jar")]
    return _run(case, [JAVA, "-cp", os.pathsep.join([str(HOME / "target/classes"), *jars]), *arguments], **variables)


def _spark_command(case: Case) -> list[str]:
    """Both contenders run on the Spark that PySpark brings."""
    if case.contender == "pyspark":
        return [sys.executable, "spark/job.py", case.name]
    jars = [f"{sysconfig.get_path('purelib')}/pyspark/jars/*", "../build/executioner-client.jar"]
    jars += [f"../java-client/integrations/{module}/target/classes" for module in ("arrow", "spark")]
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "sun.nio.ch")]
    return [JAVA, "-Xmx4g", *opens, "-cp", os.pathsep.join(jars), "spark/Job.java", case.name]


def _run(case: Case, command: list[str], **variables: str) -> str:
    # A file, since a pipe would stay open for as long as any descendant lived.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=HOME, env=_environment(case) | variables, stdout=log, stderr=log, process_group=0
        )
        try:
            process.wait(_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise CaseError(f"took more than {_LIMIT_SECONDS} s") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        log.seek(0)
        output = log.read()
    if process.returncode:
        print(output, file=sys.stderr)
        raise CaseError(_reason(output))
    return output


def _environment(case: Case) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    environment |= {
        "EXECUTIONER_PYTHON": sys.executable,
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    if case.contender in ("jep", "pemja"):  # They load libpython into the JVM.
        paths = [sysconfig.get_config_var("LIBDIR"), environment.get("LD_LIBRARY_PATH")]
        environment |= {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, paths)), "PYTHONHOME": sys.base_prefix}
    return environment


def _reason(output: str) -> str:
    """The first line that names an error, without this machine's folders."""
    line = re.search(r"^.*(Error|Exception|ERROR|error:|SIG[A-Z]+).*$", output, re.MULTILINE)
    return re.sub(r"\S*/", "", line[0]).strip()[:200] if line else "failed without a message"
