"""Two hosts on loopback, each with its own sshd and two nginx instances.

web_hosts.py FOLDER up | down | start-sshd HOST | stop-sshd HOST | watch COMMAND...
"""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from loopback import FOLDER, down, end, free_ports, wait_for

ADDRESSES = {"web1": "127.0.0.2", "web2": "127.0.0.3"}
SERVICES = ("site", "api")


def start_sshd(host):
    home = FOLDER / host
    subprocess.run([shutil.which("sshd"), "-f", home / "sshd_config", "-E", home / "sshd.log"], check=True)
    wait_for((home / "sshd.pid").exists)


def stop_sshd(host):
    end(FOLDER / host / "sshd.pid")


def up():
    down()
    FOLDER.mkdir(parents=True)
    key = FOLDER / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (FOLDER / "known_hosts").write_text(f"scenario {(FOLDER / 'key.pub').read_text()}")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    client = [f"User {getpass.getuser()}", f"IdentityFile {key}", "IdentitiesOnly yes", "HostKeyAlias scenario"]
    client += [f"UserKnownHostsFile {FOLDER}/known_hosts", "KexAlgorithms curve25519-sha256"]
    for host, address in ADDRESSES.items():
        home = FOLDER / host
        ports = free_ports(address, ("sshd", *SERVICES))
        for service in SERVICES:
            (home / service).mkdir(parents=True)
            (home / service / "listen.conf").write_text(f"listen {address}:{ports[service]};\n")
        (home / "ports.json").write_text(json.dumps(ports))
        server = [f"ListenAddress {address}:{ports['sshd']}", f"HostKey {key}", f"AuthorizedKeysFile {key}.pub"]
        server += [f"PidFile {home}/sshd.pid", "StrictModes no", "AuthenticationMethods publickey"]
        server += ["Subsystem sftp internal-sftp", f"SetEnv HOME={home}"]
        (home / "sshd_config").write_text("\n".join(server) + "\n")
        client += [f"Host {host}", f"HostName {address}", f"Port {ports['sshd']}"]
        start_sshd(host)
    (FOLDER / "ssh_config").write_text("\n".join(client) + "\n")


def begin_request(host, service):
    port = json.loads((FOLDER / host / "ports.json").read_text())[service]
    connection = socket.create_connection((ADDRESSES[host], port), timeout=30)
    connection.sendall(b"GET / HTTP/1.0\r\n")
    return connection


def finish_request(connection):
    with connection, contextlib.suppress(ConnectionError):
        connection.sendall(b"\r\n")
        return connection.makefile("rb").read().decode().partition("\r\n\r\n")[2]
    return ""


def watch(*command):
    """Run the command while a request is open to each nginx, and print what became of each."""
    masters = {(host, service): FOLDER / host / service / "nginx.pid" for host in ADDRESSES for service in SERVICES}
    before = {key: (path.read_text(), begin_request(*key)) for key, path in masters.items()}
    for path in masters.values():
        path.with_name("actions").write_text("")
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    report = {"rc": done.returncode, "output": done.stdout + done.stderr} | {host: {} for host in ADDRESSES}
    for (host, service), (master, connection) in before.items():
        report[host][service] = {
            "actions": masters[host, service].with_name("actions").read_text().split(),
            "same_master": masters[host, service].read_text() == master,
            "connection_kept": bool(finish_request(connection)),
            "page": finish_request(begin_request(host, service)),
        }
    print(json.dumps(report))


COMMANDS = {"up": up, "down": down, "start-sshd": start_sshd, "stop-sshd": stop_sshd, "watch": watch}
COMMANDS[sys.argv[2]](*sys.argv[3:])
