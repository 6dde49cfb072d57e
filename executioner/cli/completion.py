"""Completion scripts, made from the parser."""

import argparse
import shlex

from executioner.cli.parser import Parser

_BASH = """_executioner() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words
  case $COMP_CWORD:${{COMP_WORDS[1]}}:$word in
    1:*) words="{commands} --help --version" ;;
    *:completion:*) words="bash zsh fish" ;;
{cases}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _executioner executioner"""


def script(shell: str, top: Parser) -> str:
    if shell == "fish":
        return "\n".join(_fish(top))
    cases = (
        f'    *:{name}:-*) words="{" ".join(flag for each in _flags(command) for flag in each.option_strings)}" ;;'
        for name, command in top.commands.items()
    )
    text = _BASH.format(commands=" ".join(top.commands), cases="\n".join(cases))
    return f"autoload -U +X bashcompinit && bashcompinit\n{text}" if shell == "zsh" else text


def _flags(command: Parser) -> list[argparse.Action]:
    return [each for each in command._actions if each.option_strings and each.help != argparse.SUPPRESS]


def _fish(top: Parser) -> list[str]:
    lines = [["-n", "__fish_seen_subcommand_from completion", "-f", "-a", "bash zsh fish"]]
    for name, command in top.commands.items():
        lines.append(["-n", "__fish_use_subcommand", "-f", "-a", name, "-d", command.description or ""])
        for each in _flags(command):
            flags = [
                word for flag in each.option_strings for word in ("-l" if flag[1] == "-" else "-s", flag.lstrip("-"))
            ]
            about = ["-d", (each.help or "").replace("%%", "%"), *["-r"] * (each.nargs != 0)]
            lines.append(["-n", f"__fish_seen_subcommand_from {name}", *flags, *about])
    return [f"complete -c executioner {shlex.join(line)}" for line in lines]
