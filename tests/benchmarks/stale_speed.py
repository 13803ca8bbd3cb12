"""`belfry stale` beside a `--check` run, by default with 20 hosts and 50 notifying tasks.

    .venv/bin/python tests/benchmarks/stale_speed.py [HOSTS TASKS]

The `--check` run takes about ten minutes of CPU. It exits 1 if the target is missed.
"""

import json
import os
import sys

from timed import scratch_project, timed

HOSTS, TASKS = map(int, sys.argv[1:] or (20, 50))
TARGET = 0.15
SITE = ("site.yml", "-i", "hosts")
SYSTEMCTL = """
    #!/bin/sh
    printf '%s\\n' LoadState=loaded ActiveState=active 'InactiveExitTimestamp=Mon 2024-01-01 00:00:00 UTC'
"""


def main(project):
    project.write("bin/systemctl", SYSTEMCTL).chmod(0o755)
    env = {"PATH": f"{project.path}/bin{os.pathsep}{project.env['PATH']}"}
    paths = [project.write(f"etc/{number}.conf", "on\n") for number in range(TASKS)]
    tasks = [
        {"lineinfile": {"path": f"{{{{ playbook_dir }}}}/etc/{path.name}", "line": "on"}, "notify": f"restart {n % 5}"}
        for n, path in enumerate(paths)
    ]
    handlers = [{"name": f"restart {n}", "systemd": {"name": f"app{n}", "state": "restarted"}} for n in range(5)]
    project.site({"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers})
    stale = timed(project, "stale", sys.executable, "-m", "belfry_handlers", "stale", *SITE, "--output=s.json", env=env)
    services = json.loads((project.path / "s.json").read_text())["services"]
    assert [each["verdict"] for each in services] == ["stale"] * HOSTS * min(5, TASKS), services
    check = timed(project, "check mode", "ansible-playbook", *SITE, "--check", env=env)
    print(f"stale takes {stale.wall / check.wall:.3f} of the time and {stale.cpu / check.cpu:.3f} of the CPU")
    return stale.wall / check.wall > TARGET


if __name__ == "__main__":
    with scratch_project(HOSTS) as scratch:
        sys.exit(main(scratch))
