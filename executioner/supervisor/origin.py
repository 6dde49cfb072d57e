"""Where workers come from. It imports little, so that a template can load numpy while the server loads gRPC."""

import dataclasses
import os

from executioner import system
from executioner.common.pythons import Python
from executioner.common.settings import Settings
from executioner.data.launch import Launch
from executioner.sandbox import policy
from executioner.supervisor import inheritance
from executioner.supervisor.environment import Environments
from executioner.system.contract import WorkerCommand


class Origin:
    def __init__(self, settings: Settings, python: Python, directory: str, stdin: int | None) -> None:
        """`stdin` is what workers read, if they are to read anything."""
        inherited = inheritance.environment(settings, python, os.environ)
        self.import_path = inheritance.import_path(settings, python, inherited)
        self.places = inheritance.places_in(python, inherited)
        sandbox = policy.of(settings, python, self.import_path, directory)
        limits = settings.message_limit, settings.code_limit, settings.depth_limit, settings.handle_limit
        self.launch = Launch(
            directory,
            settings.preload,
            settings.import_path,
            *limits,
            sandbox,
            python.borrowed,
            settings.ignore_sigterm,
            settings.debug,
            stdin is not None,
        )
        self.environments = Environments(settings, inherited)
        self.python = python
        command = WorkerCommand(python.executable, python.real_executable, self._arguments)
        self.starter = system.serving.starter(command, directory, self.environments.template, stdin)

    def _arguments(self, directory: str) -> list[str]:
        return dataclasses.replace(self.launch, directory=directory).arguments()
