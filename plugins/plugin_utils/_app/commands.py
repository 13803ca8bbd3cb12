"""Works out how a command must be written to act on this run's hosts, from where the user is."""

import os
import shutil
from typing import Literal

from .._ansible import environment, invocation, receipt
from .._ansible.operator import has_extra_variables
from .._model.scope import VARIABLE
from .._output.commands import Commands


def commands_for_user(is_command: bool | None = None, playbook: str = "PLAYBOOK") -> Commands:
    """A verb says whether it was started as the command. A run leaves that out."""
    request = environment.delivery_request()
    if is_command is None and request:
        is_command = receipt.is_signed
    form: Literal["command", "playbook", "awx"] = "playbook"
    if environment.is_awx_job() and not is_command:
        form = "awx"
    elif is_command or (is_command is None and shutil.which("belfry")):
        form = "command"
    # A wrapper may have moved into the project, and left the shell's `PWD` as it was.
    here, shell = os.getcwd(), os.environ.get("PWD")
    is_elsewhere = invocation.is_pull() or (shell and os.path.realpath(shell) != here)
    return Commands(
        form,
        playbook,
        inventory=invocation.inventory_flags(),
        scope=str(environment.extra_variable(VARIABLE) or ""),
        limit=str(environment.argument("subset") or ""),
        login=invocation.login_flags(),
        folder=here if is_elsewhere else "",
        request=request,
        has_variables=bool(request) and has_extra_variables(),
    )
