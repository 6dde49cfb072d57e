"""Replaces itself with the package in the folder above. The children of multiprocessing and joblib import it too."""

import os
import sys
from importlib import util

_package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_spec = util.spec_from_file_location(__name__, os.path.join(_package, "__init__.py"))
assert _spec
assert _spec.loader
sys.modules[__name__] = util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
