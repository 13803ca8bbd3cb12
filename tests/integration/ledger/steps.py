"""Steps for playbooks that go wrong in their first run, and find nothing to change in a later one."""

from harness import change, wait_for

FIRST = "first is defined"


def on(*hosts):
    return f"inventory_hostname in {list(hosts)}"


def edit(name, notify, **more):
    return change(name, notify, **{"changed_when": FIRST, **more})


def breakdown(*conditions):
    return {"name": "break down", "fail": {}, "when": [FIRST, *conditions]}


def flush():
    return {"meta": "flush_handlers"}


def gate(name, **more):
    """A step that, in a first run, waits until the test opens it."""
    wait = f"touch {name}.reached; until test -e {name}.open; do sleep 0.05; done"
    return {"name": name, "raw": f"{{{{ '{wait}' if {FIRST} else 'true' }}}}", "changed_when": False, **more}


def reach(project, name):
    wait_for((project.path / f"{name}.reached").exists)


def release(project, name):
    (project.path / f"{name}.open").touch()


def timelines(run, hosts):
    return {host: run.timeline(host) for host in hosts}


def inventory(hosts):
    return ",".join(hosts) + ","
