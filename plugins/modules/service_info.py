#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
from __future__ import absolute_import, division, print_function

__metaclass__ = type

DOCUMENTATION = r"""
module: service_info
short_description: Tell when systemd units started and when files changed
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - Gathers what is needed to tell whether a service has loaded its files, and whether it stays up.
  - It changes nothing, and does not fail for what it cannot find out. Such a unit or path has a C(problem).
  - Times are seconds since 1970 by the host's clock.
options:
  units:
    description: The units to look at.
    type: list
    elements: str
    default: []
  paths:
    description: The files and folders to look at, as absolute paths.
    type: list
    elements: str
    default: []
  packages:
    description: The dpkg or rpm packages to look at.
    type: list
    elements: str
    default: []
  scope:
    description: Whose units they are. V(user) means those of the user that the module runs as.
    type: str
    choices: [system, user]
    default: system
  watch:
    description: Watch each unit for this many seconds, or until it fails or starts again.
    type: float
    default: 0
  min_age:
    description: Watch each unit until its last start or reload is this many seconds old.
    type: float
    default: 0
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Returns what it has changed in diff mode.
    support: none
notes:
  - Without root, the journal, the mappings of other users' processes and closed folders cannot be read.
"""

EXAMPLES = r"""
- name: Look at nginx and its config
  belfry.handlers.service_info:
    units: [nginx]
    paths: [/etc/nginx/nginx.conf]
  register: info
"""

RETURN = r"""
clock:
  description: The host's clock when the module C(began) and C(ended).
  returned: always
  type: dict
daemon_reloads:
  description:
    - The moments at which systemd is known to have read the unit files. The list may have gaps.
    - A moment has C(wall), as systemd noted it, the C(resolution) of that, and C(monotonic), which is worked out from
      the time that has passed since. The two differ if the clock was set in between.
  returned: always
  type: list
  elements: dict
last_daemon_reload:
  description: The latest such moment, or null if that cannot be told.
  returned: always
  type: dict
packages:
  description:
    - For each package, the file that it installed last, which is also in RV(paths). Those below C(/etc), C(/var) and
      C(/run) do not count.
    - Null if the package is not installed, or has no such file.
  returned: always
  type: dict
units:
  description: Each unit by the name that was given, and the parts of a unit that only groups others.
  returned: always
  type: dict
  contains:
    problem:
      description: V(no_systemd), V(bad_name) or V(no_answer), with nothing else set. Otherwise null.
      type: str
    load_state:
      description: As systemd gives it, like C(id), C(active_state), C(sub_state), C(type), C(result),
        C(invocation_id), C(restarts), C(reload_result) and C(need_daemon_reload).
      type: str
    start_began:
      description: The moment at which the last start began. C(became_active), C(main_started), C(state_changed) and
        C(reload_began) are moments too. Each may be null.
      type: dict
    interrupted:
      description: Whether it failed or started again while it was watched.
      type: bool
    unit_files:
      description: Its unit file and drop-ins, each of which is also in RV(paths).
      type: list
      elements: str
    parts:
      description: The services that it groups, if it has no process of its own.
      type: list
      elements: str
    replaced:
      description: Programs, libraries and given paths that it has mapped, and that have since been replaced.
        Null if that cannot be read.
      type: list
      elements: str
    oldest_process:
      description: When its oldest process started. C(oldest_worker) is the same for the workers of nginx.
      type: float
paths:
  description: Each path as it was given.
  returned: always
  type: dict
  contains:
    problem:
      description: V(not_absolute), V(unreadable) or V(too_many_files), with nothing else set. Otherwise null.
      type: str
    file:
      description: The C(path), C(mtime), C(ctime) and C(born) of what the path leads to. Null if there is nothing.
      type: dict
    links:
      description: The same for each symbolic link on the way.
      type: list
      elements: dict
    folders:
      description: The same for each folder on the way. C(added_to) says that its last change made a new entry.
      type: list
      elements: dict
    inside:
      description: For a folder, the same for the entries below it that changed last.
      type: list
      elements: dict
"""

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import Files
from ..module_utils._packages import packaged_files
from ..module_utils._processes import describe_processes
from ..module_utils._systemd import Systemd


def main():
    # type: () -> None
    module = AnsibleModule(
        argument_spec={
            "units": {"type": "list", "elements": "str", "default": []},
            "paths": {"type": "list", "elements": "str", "default": []},
            "packages": {"type": "list", "elements": "str", "default": []},
            "scope": {"type": "str", "choices": ["system", "user"], "default": "system"},
            "watch": {"type": "float", "default": 0},
            "min_age": {"type": "float", "default": 0},
        },
        supports_check_mode=True,
    )
    began = time.time()
    given = module.params
    systemd = Systemd(module, given["scope"])
    units = systemd.watch(given["units"], given["watch"], given["min_age"])

    # Files are read after units, so that a file written in between never looks loaded.
    files = Files()
    packages = {name: files.last_made(packaged_files(module, name)) for name in given["packages"]}
    paths = {path: files.describe(path) for path in given["paths"] + list(packages.values()) if path}
    real_paths = {each["file"]["path"] for each in paths.values() if each.get("file")}
    for unit in units.values():
        if not unit["problem"]:
            unit.update(describe_processes(unit, real_paths))
            paths.update({path: files.describe(path) for path in unit["unit_files"]})
    last, reloads = systemd.daemon_reloads() if any(not each["problem"] for each in units.values()) else (None, [])
    module.exit_json(
        changed=False,
        clock={"began": began, "ended": time.time()},
        units=units,
        paths=paths,
        packages=packages,
        daemon_reloads=reloads,
        last_daemon_reload=last,
    )


if __name__ == "__main__":
    main()
