"""Completion in the shells that `make test` does not need."""

import os

from tests.packages.support import check, tool
from tests.support.server import EXECUTIONER

VARIABLES = os.environ | {"COMMAND": str(EXECUTIONER)}


def test_fish_completes_commands_and_flags():
    script = "$COMMAND completion fish | source; complete -C 'executioner doc'; complete -C 'executioner run --time'"
    variables = VARIABLES | {"PATH": f"{os.path.dirname(EXECUTIONER)}:{os.environ['PATH']}"}
    printed = check(tool("fish"), "--no-config", "-c", script, env=variables)
    assert [line.split()[0] for line in printed.splitlines()] == ["doctor", "--timeout"]


def test_zsh_completes_when_tab_is_pressed():
    script = r"""
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'autoload -U compinit; compinit -u -D; source <($COMMAND completion zsh)'
        zpty -w shell 'executioner() echo "got $*."'
        zpty -w shell $'executioner doc\t--imp\t'
        zpty -r shell line '*got [a-z]*.*'
        zpty -d shell
        print -r -- $line
    """
    assert "got doctor --import." in check(tool("zsh"), "-f", "-c", script, env=VARIABLES)
