"""`executioner cache`."""

import argparse
import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any

from executioner.errors import InvalidRequestError
from executioner.launch import cache as caches

_KINDS = {"code": "code from a jar", "pythons": "a fetched Python", "bundles": "downloads for a build"}


def cache(options: argparse.Namespace) -> int:
    root = Path(options.cache or caches.default()).absolute()
    if options.prune is not None and not options.prune >= 0:
        raise InvalidRequestError(f"--prune is {options.prune}: expected a number of days, or 0")
    removed = [] if options.prune is None else [str(each) for each in caches.prune(root, options.prune)]
    found = [_describe(each) for each in caches.entries(root)]
    if options.json:
        print(json.dumps({"cache": str(root), "entries": found, "removed": removed}))
        return 0
    print(*(f"removed {each}\n" for each in removed), f"{root}{'' if found else ' is empty'}", sep="")
    for each in found:
        last = f"used {each['unused_days']:.0f} days ago" if each["unused_days"] is not None else "last use unknown"
        name, size = os.path.relpath(each["path"], root), f"{each['bytes'] / (1 << 20):.0f} MiB"
        print(f"  {name:30} {size:>9}  {'in use' if each['in_use'] else last:18} {each['about']}".rstrip())
    return 0


def _describe(entry: caches.Entry) -> dict[str, Any]:
    size, about = 0, _KINDS.get(entry.folder.parent.name, "")
    for folder, _, files in os.walk(entry.folder):
        with contextlib.suppress(OSError):
            size += sum(os.lstat(os.path.join(folder, each)).st_size for each in files)
    with contextlib.suppress(OSError):
        about = ascii((entry.folder / caches.READY).read_text("utf-8", "replace"))[1:-1]
    days = entry.used and max(0, time.time() - entry.used) / caches.DAY
    return {"path": str(entry.folder), "bytes": size, "unused_days": days, "in_use": entry.is_in_use, "about": about}
