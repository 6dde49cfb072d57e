"""What runs beside user code."""

import sys
from importlib import util

if not util.find_spec("numpy"):
    sys.exit(f"{sys.executable} has no numpy, which every worker needs; install it there, or name another Python")
