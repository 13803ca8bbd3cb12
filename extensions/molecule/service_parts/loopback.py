"""Servers on loopback that keep their files below the folder that the script's first argument names."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
os.environ["PATH"] += ":/usr/sbin:/sbin"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting")
        time.sleep(0.05)


def free_ports(address, names):
    with contextlib.ExitStack() as held:
        return {name: held.enter_context(socket.create_server((address, 0))).getsockname()[1] for name in names}


def is_ours(pid):
    """False once it has ended, even if its id has been given to another process."""
    with contextlib.suppress(OSError):
        return str(FOLDER) in Path(f"/proc/{pid}/cmdline").read_text()
    return False


def end(pid_file):
    # `nginx -t` leaves an empty one.
    if pid_file.exists() and is_ours(pid := int(pid_file.read_text() or 0)):
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not is_ours(pid))


def down():
    for pid_file in list(FOLDER.glob("**/*.pid")):
        end(pid_file)
    shutil.rmtree(FOLDER, ignore_errors=True)
