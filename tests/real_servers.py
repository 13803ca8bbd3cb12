"""What each scenario on real servers needs of this machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
SSH = ("ssh", "ssh-keygen", "sshd")
NEEDS = {
    "service_nginx": (*SSH, "nginx"),
    "service_ledger": (*SSH, "nginx"),
    "service_hold": (*SSH, "nginx"),
    "service_haproxy": ("haproxy", "nginx"),
    "service_systemd": (*SSH, "/usr/lib/systemd/systemd", "/usr/bin/python3", "unshare", "nsenter", "setpriv", "pgrep"),
}
NEEDS["service_stale"] = NEEDS["service_probes"] = (*NEEDS["service_systemd"], "/usr/sbin/nginx")


def own_cgroup():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    top = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    return top and Path(top + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())


def obstacle(scenario):
    if sys.platform != "linux":
        return "it needs Linux"
    if missing := [name for name in NEEDS[scenario] if not shutil.which(name, path=SYSTEM_PATH)]:
        return f"it needs {', '.join(missing)}; see tests/install-packages"
    if "unshare" not in NEEDS[scenario]:
        return None
    if os.geteuid():
        return "it needs root"
    tried = subprocess.run(["unshare", "-pmnuiCf", "--mount-proc", "true"], capture_output=True, text=True)
    if tried.returncode:
        return f"it needs namespaces ({tried.stderr.strip()})"
    if not own_cgroup() or not os.access(own_cgroup(), os.W_OK):
        return "it needs a writable cgroup2 hierarchy"
    return None


def require(scenario):
    if reason := obstacle(scenario):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{scenario} cannot run: {reason}")
