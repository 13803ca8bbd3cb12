# GNU General Public License v3.0 or later (see COPYING)
"""Which files a package has installed."""

from __future__ import absolute_import, division, print_function

__metaclass__ = type

import re

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# A name, perhaps with a version as in `app=1.2`. No option, pattern, group or file.
PACKAGE = re.compile(r"(\w[\w.+:-]*)\s*([<>=].*)?$")
LISTINGS = (("dpkg-query", "--listfiles"), ("rpm", "--query", "--list"))
# Others than the package manager write in these.
NOT_ONLY_PACKAGED = ("/etc/", "/var/", "/run/")


def packaged_files(module, package):
    # type: (Any, str) -> list[str]
    """Empty if neither dpkg nor rpm has installed it."""
    named = PACKAGE.match(package)
    for listing in LISTINGS:
        program = module.get_bin_path(listing[0])
        if named and program:
            status, output = module.run_command([program] + list(listing[1:]) + [named.group(1)])[:2]
            if status == 0:
                paths = (line for line in output.splitlines() if line.startswith("/"))
                return [path for path in paths if not path.startswith(NOT_ONLY_PACKAGED)]
    return []
