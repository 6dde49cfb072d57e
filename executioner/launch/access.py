"""How this machine reaches an index: its address here, and its credentials."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

from executioner.launch import installer_settings
from executioner.launch.sources import Index, plain

_WITH_CREDENTIALS = re.compile(r"(\w+://)([^/:]*):?([^/]*)@([^/]*)")


class Access:
    """Credentials go to an installer in variables, so they are in no file and no command line.

    An index for which none are found is left to the installer, which reads netrc.
    """

    def __init__(self, pips: Mapping[str, str], declared: Iterable[Index] = ()) -> None:
        """`pips` are pip's settings. `declared` are the project's indexes, whose URLs may have credentials."""
        urls = f"{pips.get('index-url', '')} {pips.get('extra-index-url', '')}".split()
        self._known = [*declared, *installer_settings.indexes_of_uv(), *map(Index.at, urls)]
        self._moved = {each.name: each.url for each in installer_settings.indexes_in_uvs_variables()}

    def url(self, index: Index) -> str:
        """Without credentials. As with uv, `UV_INDEX=NAME=URL` gives an index another address."""
        return plain(_expanded(self._moved.get(index.name, index.url)))

    def url_for_uv(self, index: Index) -> str:
        """With the slash at its end, if it has one. uv tells the two forms apart, and so may a page of links."""
        return self.url(index) + "/" * index.url.endswith("/")

    def variables_for_uv(self, index: Index) -> dict[str, str]:
        credentials = zip(("USERNAME", "PASSWORD"), self._credentials(index), strict=True)
        return {f"UV_INDEX_{_in_variables(index)}_{part}": value for part, value in credentials if value}

    def url_for_pip(self, index: Index) -> str:
        user, password = (quote(each, safe="") for each in self._credentials(index))
        url = self.url_for_uv(index)
        return url.replace("://", f"://{user}:{password}@", 1) if user or password else url

    def variables_for_pip(self, index: Index) -> dict[str, str]:
        """Those that make it the only index. An empty variable would not hide what pip.conf says."""
        url = self.url_for_pip(index)
        if index.is_flat:
            return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": url}
        return {"PIP_INDEX_URL": url, "PIP_EXTRA_INDEX_URL": url}

    def advice(self, package: str, index: Index) -> str:
        """uv says the same of an explicit index that lacks a package as of one that refuses the credentials."""
        prefix = f"UV_INDEX_{_in_variables(index)}"
        return (
            f"{package} is taken only from {self.url(index)}. If it is there, that index may have refused the "
            f"credentials (HTTP 401 or 403); set {prefix}_USERNAME and {prefix}_PASSWORD, or use netrc"
        )

    def _credentials(self, index: Index) -> tuple[str, str]:
        same = [index, *(each for each in self._known if plain(_expanded(each.url)) == self.url(index))]
        for each in same:
            for prefix in (f"UV_INDEX_{_in_variables(each)}", f"POETRY_HTTP_BASIC_{_in_variables(each)}"):
                user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
                if user or password:
                    return user, password
        for each in (*same, *self._known):
            found = _WITH_CREDENTIALS.match(_expanded(each.url))
            if found and "${" not in found[0] and f"{self.url(index)}/".startswith(f"{plain(found[0])}/"):
                return unquote(found[2]), unquote(found[3])
        return "", ""


def _in_variables(index: Index) -> str:
    return index.name.upper().replace("-", "_")


def _expanded(url: str) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda found: os.environ.get(found[1], found[0]), url)
