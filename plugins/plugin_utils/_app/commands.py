"""Works out how a command must be written to act on this run's hosts, from where the user is."""

import os
import shutil

from .._ansible import environment
from .._output.commands import Commands


def commands_for_user(is_command: bool = False) -> Commands:
    if environment.is_awx_job():
        return Commands("awx")
    # ansible-pull moves into its checkout, and leaves the shell's `PWD` as it was.
    here, shell = os.getcwd(), os.environ.get("PWD")
    folder = here if shell and os.path.realpath(shell) != here else ""
    return Commands(
        "command" if is_command or shutil.which("belfry") else "playbook", environment.host_arguments(), folder
    )
