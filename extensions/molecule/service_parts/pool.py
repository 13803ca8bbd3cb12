"""A haproxy on loopback, in front of four hosts that each have an nginx.

pool.py FOLDER up | down | drain HOST | enable HOST | watch COMMAND...
"""

import csv
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter

from loopback import FOLDER, down, free_ports, wait_for

HOSTS = ("web1", "web2", "web3", "web4")
# With no retries and no health checks, haproxy hides no mistake from the client.
CONFIG = """
global
    maxconn 100
    stats socket unix@admin.sock mode 600 level admin
defaults
    mode http
    retries 0
    option http-server-close
    timeout connect 30s
    timeout client 30s
    timeout server 30s
listen pool
    bind 127.0.0.1:{front}
    balance roundrobin
"""


def up():
    down()
    ports = free_ports("127.0.0.1", ("front", *HOSTS))
    for host in HOSTS:
        (FOLDER / host / "app").mkdir(parents=True)
    (FOLDER / "ports.json").write_text(json.dumps(ports))
    servers = "".join(f"    server {host} 127.0.0.1:{ports[host]}\n" for host in HOSTS)
    (FOLDER / "haproxy.cfg").write_text(CONFIG.format(**ports) + servers)
    command = ["haproxy", "-D", "-f", FOLDER / "haproxy.cfg", "-p", FOLDER / "haproxy.pid"]
    subprocess.run(command, cwd=FOLDER, check=True)


def tell_haproxy(command):
    # A socket's path must be short.
    os.chdir(FOLDER)
    with socket.socket(socket.AF_UNIX) as admin:
        admin.connect("admin.sock")
        admin.sendall(f"{command}\n".encode())
        return admin.makefile().read().strip()


def set_state(host, state):
    if complaint := tell_haproxy(f"set server pool/{host} state {state}"):
        sys.exit(complaint)


def statistics(host):
    return next(row for row in csv.DictReader(tell_haproxy("show stat").splitlines()) if row["svname"] == host)


def drain(host):
    set_state(host, "drain")
    wait_for(lambda: statistics(host)["scur"] == "0")


def enable(host):
    set_state(host, "ready")


def request(port):
    """The page, or None for a request that was lost."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/")
        response = connection.getresponse()
        return response.read().decode() if response.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def watch(*command):
    """Run the command under constant requests, and print what became of them and what the pool serves afterwards."""
    port, answers = json.loads((FOLDER / "ports.json").read_text())["front"], Counter()
    actions = {host: FOLDER / host / "app" / "actions" for host in HOSTS}
    for path in actions.values():
        path.write_text("")
    with open(FOLDER / "output", "w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    while process.poll() is None:
        answers[request(port)] += 1
        time.sleep(0.01)
    report = {
        "rc": process.returncode,
        "output": (FOLDER / "output").read_text(),
        "requests": answers.total(),
        "lost": answers[None],
        "restarted": [host for host in HOSTS for _action in actions[host].read_text().split()],
        "serving": sorted({str(request(port)) for _ in HOSTS * 2}),
    }
    print(json.dumps(report))


COMMANDS = {"up": up, "down": down, "drain": drain, "enable": enable, "watch": watch}
COMMANDS[sys.argv[2]](*sys.argv[3:])
