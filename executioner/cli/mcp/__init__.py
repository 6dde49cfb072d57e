"""`executioner mcp`: one workspace, as tools of the Model Context Protocol."""

import argparse
import contextlib
import importlib.util
import sys

from executioner.cli.launcher import Launcher
from executioner.cli.mcp.plan import Plan
from executioner.errors import InvalidRequestError


def mcp(options: argparse.Namespace, launcher: Launcher) -> int:
    """Agents give a server only seconds to answer, so all that takes longer is left to the `Setup`."""
    if not importlib.util.find_spec("mcp"):
        only_the_sdk = {"requirements": ["mcp>=2"] if options.requirements else []}
        launcher.switch_to(launcher.python(argparse.Namespace(**vars(options) | only_the_sdk)), ["mcp"])
        raise InvalidRequestError(f"{sys.executable} lacks the MCP SDK; install jvm-executioner[mcp] there")
    plan = Plan.of(options)

    from executioner.cli.mcp import tools
    from executioner.cli.mcp.setup import Setup

    with contextlib.closing(Setup(plan, options, launcher)) as setup:
        server = tools.server(plan, setup)
        setup.begin()
        server.run()
    return 0
