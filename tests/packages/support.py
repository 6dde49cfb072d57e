import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.jvm import jdk

CONSUMER = Path(__file__).with_name("consumer")
DONE = ["gram: [100000.0, 100000.0, 100000.0, 100000.0]", "survived: SIGSEGV"]


def check(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tool(name):
    found = shutil.which(name)
    assert found, f"these tests need {name}; conda-forge has it"
    return found


def main_job(printed):
    """The prefix of the Python that it ran under."""
    lines = printed.splitlines()
    assert set(DONE) <= set(lines), printed
    return Path(next(line for line in lines if line.startswith("prefix: ")).removeprefix("prefix: "))


def results(printed):
    """Those of the program Start."""
    found = [line.removeprefix("result: ") for line in printed.splitlines() if line.startswith("result: ")]
    assert found, printed
    return found


@dataclass(frozen=True)
class Program:
    project: Path

    def command(self, *arguments, home=None, main="Main"):
        classpath = f"{self.project}/target/consumer-1.jar:{self.project}/target/dependency/*"
        return [str((home or jdk.home()) / "bin/java"), jdk.QUICK, "-cp", classpath, main, *arguments]

    def start(self, variables, *arguments, main="Main", stdin=None):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            self.command(*arguments, main=main), env=variables, cwd=self.project, text=True, **pipes
        )

    def run(self, variables, *arguments, main="Main"):
        return self.start(variables, *arguments, main=main).communicate()[0]
