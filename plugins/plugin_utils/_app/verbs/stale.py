"""Ask the hosts which services run on old files."""

from collections.abc import Sequence
from typing import Any

from ..._ansible.launcher import run_playbook_here
from ..._model.verbs import Argument, Verb
from ..stale_run import StaleRun


def stale(words: Sequence[str], **given: Any) -> int:
    """Returns the command's exit code."""
    run = StaleRun(given, is_command=True)
    # In this process and before the playbook is loaded, so that nothing depends on a callback.
    run.surveyor.take_over()
    run_playbook_here("stale", words)
    return run.report()


VERB = Verb(
    stale,
    "It compares the files that the playbook's notifying tasks write with when their units last started. It changes "
    "nothing on a host, and takes the flags of ansible-playbook.",
    examples=("site.yml -i prod", "site.yml -i prod --record", "site.yml -i prod --format prometheus --output s.prom"),
    arguments=(
        Argument("record", "Hold the handlers of stale services, for `belfry deliver` to run.", "switch"),
        Argument("exit_code", "Exit 2 if a service is stale, and 1 if none could be judged.", "switch"),
        Argument("format", "By default `text`, or `json` for an output file.", choices=("text", "json", "prometheus")),
        Argument("output", "A file for the report.", metavar="FILE"),
        Argument("tags", "Look only at the tasks with these tags.", "words", only_in="playbook"),
        Argument("skip_tags", "Leave out the tasks with these tags.", "words", only_in="playbook"),
    ),
    ansible_flags=(),
    launches_playbook=True,
)
