"""The dumps in `api/`. With UPDATE_API set, as by `make api`, a surface that has only grown is written to its dump."""

import os

from tests.jvm.jdk import ROOT

API = ROOT / "api"


def released(name):
    return (API / name).read_text()


def assert_is_dumped(name, text):
    """Call it only once the old dump has shown no break."""
    if os.environ.get("UPDATE_API"):
        (API / name).write_text(text)
    assert released(name) == text, "the surface has grown; if that is meant, run `make api`"


def assert_keeps_its_promises(name, facts):
    """For a dump in which each line is a promise."""
    assert sorted(set(released(name).splitlines()) - set(facts)) == [], "this breaks programs that use a release"
    assert_is_dumped(name, "".join(f"{each}\n" for each in sorted(set(facts))))
