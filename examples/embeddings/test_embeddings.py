"""Runs Embeddings.java with the real model."""

import itertools
import json
import os
import runpy
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.jvm import jdk
from tests.support.processes import lines_of
from tests.support.protocol import gate

pytestmark = pytest.mark.timeout(900)  # The first run downloads the model.

HERE = Path(__file__).parent
COMMAND = jdk.command(HERE / "Embeddings.java")
SENTENCES = [
    " ".join(words)
    for words in itertools.product(
        ["The cat", "A tired engineer", "Zoë's neighbour", "The night train", "An old piano", "The mayor of 東京"],
        ["waited", "broke down", "sang", "was photographed", "vanished"],
        ["at dawn.", "in the rain.", "behind the station.", "without a word.", "twice last year.", "again?"],
    )
]
DOOMED, LAST = SENTENCES[len(SENTENCES) // 2], SENTENCES[-1]

# Goes at the end of a copy of embed.py. It reports each load, and holds two calls open for the test to act on.
PROBE = f"""
import os, signal

def tell(event):
    with open("events", "w") as events:
        print(event, os.getpid(), file=events)

def embed(sentence, real=embed):
    vector = real(sentence)
    if sentence == {DOOMED!r}:
        tell("calling")
        signal.pause()
    if sentence == {LAST!r}:
        with open("finish", "rb", buffering=0) as finish:
            finish.read(1)
    return vector

tell("loaded")
"""


@pytest.fixture(scope="module")
def plain():
    """The same function in this process, with no Executioner in between."""
    return runpy.run_path(str(HERE / "embed.py"))["embed"]


def bits(vectors):
    return [None if vector is None else np.array(vector, np.float32).tobytes() for vector in vectors]


def test_eight_threads_get_the_vectors_that_plain_python_computes(plain):
    sentences = ["A dog is barking.", "A puppy makes a noise.", "Interest rates rose again.", *SENTENCES]
    text = "\n".join(sentences).encode()
    done = subprocess.run(COMMAND, input=text, stdout=subprocess.PIPE, cwd=jdk.ROOT, env=jdk.variables(), check=True)

    vectors = list(map(json.loads, done.stdout.splitlines()))
    assert bits(vectors) == bits(map(plain, sentences))
    dog, puppy, rates = np.array(vectors[:3])
    assert dog @ puppy > 0.5
    assert dog @ rates < 0.2


def test_a_member_killed_in_a_call_costs_that_call_alone_and_is_replaced(plain, tmp_path):
    script = tmp_path / "examples/embeddings/embed.py"
    script.parent.mkdir(parents=True)
    script.write_text((HERE / "embed.py").read_text("utf-8") + PROBE, "utf-8")
    (tmp_path / "sentences").write_text("\n".join(SENTENCES), "utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with (
        gate(tmp_path / "events") as told,
        gate(tmp_path / "finish") as finish,
        (tmp_path / "sentences").open() as sentences,
        subprocess.Popen(COMMAND, stdin=sentences, cwd=tmp_path, env=jdk.variables(), **pipes) as jvm,
    ):
        try:
            events = ((event, int(pid)) for event, pid in map(bytes.split, lines_of(told)))
            members = {next(events), next(events)}
            event, victim = next(events)
            assert event == b"calling"
            assert (b"loaded", victim) in members
            os.kill(victim, signal.SIGKILL)

            replacement = next(events)
            assert replacement[0] == b"loaded"
            assert replacement not in members
            os.write(finish, b".")
            stdout, stderr = jvm.communicate()
        finally:
            jvm.kill()

    assert jvm.returncode == 0, stderr
    expected = [None if sentence == DOOMED else plain(sentence) for sentence in SENTENCES]
    assert bits(map(json.loads, stdout.splitlines())) == bits(expected)
    (lost,) = (line for line in stderr.splitlines() if line.startswith(b"Lost "))
    assert b"SIGKILL" in lost
