"""Which operating system's facilities are used."""

import os
import sys

PORTABLE_VARIABLE = "EXECUTIONER_PORTABLE"
# Without them there is no memfd, epoll, fork, subreaper or /proc. The variable has Linux do as macOS must.
USES_LINUX = sys.platform == "linux" and os.environ.get(PORTABLE_VARIABLE, "").lower() not in ("1", "true", "yes")
