"""Runs one of our modules under a Python that need not have this package: `python boot [OPTION]... MODULE [WORD]...`

Python puts this folder on `sys.path`, and the `executioner.py` in it then stands for the package. So nothing that is
installed beside the package comes along. `executioner.supplied` writes the options. Any Python can parse this file.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 (this is where older ones are told apart)
    sys.exit(78)

import runpy

from executioner import supplied

del sys.argv[0]
while sys.argv[0].startswith("--"):
    supplied.take_option(sys.argv.pop(0))
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
