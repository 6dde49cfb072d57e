"""The client that the command line uses."""

import os

os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Else it prints what our own errors say too.
