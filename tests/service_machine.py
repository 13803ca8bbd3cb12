"""A host for the service role. Its stand-in `systemctl` logs what Ansible's real service modules ask of it."""

import json
import os
from pathlib import Path

from harness import LEDGER, LINEAR, TRACE, change

ROLE = "belfry.handlers.service"
STOCK = {"callbacks": ()}
ALL_ON = {"callbacks": (TRACE, LEDGER), "strategy": LINEAR}
FLUSH = {"meta": "flush_handlers"}

PROGRAMS = {
    "note": 'echo "$*${AS:+ as $AS}" >> "$STATE/$HOST.log"; echo "$HOST $*" >> "$STATE/all.log"',
    "test-config": 'note test "$1"; test ! -e "$STATE/$1.broken" && test ! -e "$STATE/$HOST.broken"',
    "systemctl": """
        [ "$1" = --user ] && { scope=" --user"; shift; }
        case $1 in
        show)
            [ -e "$STATE/$2.missing" ] && echo LoadState=not-found || echo LoadState=loaded
            [ -e "$STATE/$2.stopped" ] && echo ActiveState=inactive || echo ActiveState=active
            exit ;;
        stop) touch "$STATE/$2.stopped" ;;
        start) rm "$STATE/$2.stopped" ;;
        restart) if [ -e "$STATE/$2.slow" ]; then mkdir "$STATE/busy" && sleep 1 && rmdir "$STATE/busy" || exit 1; fi ;;
        esac
        note "$*$scope"
    """,
    "fake-sudo": 'while [ "$1" != -u ]; do shift; done; export AS="$2"; shift 2; exec "$@"',
}
OTHER_MANAGER = """
    #!/usr/bin/python
    from ansible.module_utils.basic import AnsibleModule

    module = AnsibleModule({"name": {}, "state": {}})
    module.run_command(["note", "other:", module.params["state"], module.params["name"]], check_rc=True)
    module.exit_json(changed=True)
"""


def parameters(name, **more):
    return {"belfry_service": name, **{f"belfry_service_{key}": value for key, value in more.items()}}


def service(name, **more):
    return {"role": ROLE, **parameters(name, **more)}


def guarded(name, **more):
    return service(name, validate=f"test-config {name}", **more)


def applied(how, name, **more):
    return {how: {"name": ROLE}, "vars": parameters(name, **more)}


def notify(*names, **more):
    return change("Change", list(names), **more)


class Machine:
    def __init__(self, project, playbook="site.yml"):
        self.project, self.playbook = project, playbook
        self.state = project.scratch / "state"
        self.state.mkdir()
        for name, text in PROGRAMS.items():
            project.write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)
        project.env |= {"PATH": f"{project.path}/bin{os.pathsep}{project.env['PATH']}", "STATE": str(self.state)}

    def set(self, *flags):
        for flag in flags:
            (self.state / flag).touch()

    def site(self, *plays, manager="systemd"):
        variables = Path(self.playbook).parent / "group_vars/all.yml"
        self.project.write(
            variables, {"belfry_service_verify": 0} | ({"belfry_service_manager": manager} if manager else {})
        )
        environment = {"environment": {"HOST": "{{ inventory_hostname }}"}}
        self.project.write(self.playbook, [environment | each for each in plays])

    def run(self, *args, rc=0, inventory="h1,", **settings):
        for log in self.state.glob("*.log"):
            log.unlink()
        run = self.project.run(*args, playbook=self.playbook, inventory=inventory, **settings)
        assert run.rc == rc, run
        return run

    def log(self, host="h1"):
        path = self.state / f"{host}.log"
        return path.read_text().splitlines() if path.exists() else []

    def history(self):
        """What all the hosts did in the last run, in order."""
        return self.log("all")

    def findings(self):
        run, report = self.project.check(playbook=self.playbook, settings={"inventory": "h1,"})
        assert report, run
        return [each["rule"] for each in report["findings"]]

    def owed(self):
        self.project.tool("owed", output="owed.json", settings={"inventory": "h1,"})
        return [each["handler"] for each in json.loads((self.project.path / "owed.json").read_text())["owed"]]
