# GNU General Public License v3.0 or later (see COPYING)
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction
from ..plugin_utils._ansible.environment import collection_paths
from ..plugin_utils._ansible.terminal import Terminal
from ..plugin_utils._model.errors import BelfryError
from ..plugin_utils._model.text import Line

_PROJECT = Path(__file__).parents[2] / "playbooks" / "tour"
# What to say, the hosts' variables at that time, the extra arguments, and the exit code that the run should have.
_ACTS: tuple[tuple[str, dict[str, object], list[str], int], ...] = (
    (
        "A certificate changes on three hosts, and notifies handlers in two roles. Then web2 fails with a full disk.",
        {"full_disk": "web2"},
        [],
        2,
    ),
    ("The disk is cleared. The certificate no longer changes, yet web2 gets the reloads that it is owed.", {}, [], 0),
    (
        "The certificate changes again, in office hours. php-fpm is reloaded, and nginx's reload is held.",
        {"serial_number": 2},
        ["-e", 'belfry_hold="Reload nginx"'],
        0,
    ),
    (
        "That night, the held reloads run and no task changes a host. `belfry deliver site.yml` does the same.",
        {"serial_number": 2},
        ["--tags", "belfry_deliver", "--skip-tags", "always"],
        0,
    ),
)


class ActionModule(ControllerAction):
    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        terminal = Terminal()
        with tempfile.TemporaryDirectory(prefix="belfry-demo-") as scratch:
            project = shutil.copytree(_PROJECT, os.path.join(scratch, "tour"))
            os.chmod(project, 0o700)
            # None of the user's settings, so that their own trace and ledger stay out of it.
            environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | {
                "ANSIBLE_CONFIG": os.path.join(project, "ansible.cfg"),
                "ANSIBLE_HOME": os.path.join(project, "home"),
                "ANSIBLE_REMOTE_TMP": os.path.join(project, "home", "remote"),
                "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(collection_paths()),
                "ANSIBLE_FORCE_COLOR": str(terminal.has_colour),
                "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
            }
            os.mkdir(os.path.join(project, "group_vars"))
            for number, (story, state, extra, expected) in enumerate(_ACTS, 1):
                Path(project, "group_vars", "web.json").write_text(json.dumps(state), encoding="utf-8")
                typed = Line(f"$ ansible-playbook {shlex.join(['site.yml', *extra])}")
                terminal.show([terminal.banner(f"DEMO, RUN {number} OF {len(_ACTS)}"), Line(story), typed])
                command = [sys.executable, "-m", "ansible.cli.playbook", "site.yml", *extra]
                run = subprocess.run(
                    command,
                    cwd=project,
                    env=environment,
                    text=True,
                    check=False,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
                terminal.show([Line(run.stdout.rstrip(), trusted=True)])
                if run.returncode != expected:
                    raise BelfryError(f"run {number} of the demo exited with {run.returncode}, not {expected}")
        return {}
