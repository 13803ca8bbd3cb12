"""Turn a trace into a page, a graph or JUnit XML."""

from ..._ansible.caller import Caller
from ..._ansible.environment import configured_options
from ..._model.text import Line
from ..._model.verbs import Argument, Verb
from ..._output.html import html
from ..._output.junit import junit
from ..._output.mermaid import mermaid
from ..._output.reasons import cause_and_advice
from ..._trace.source import load_runs


def report(caller: Caller, *, trace: str | None, run: str, format: str, output: str | None) -> None:
    own_run = None
    if not caller.is_command:
        from ..session import current_session

        # The playbook that runs this task may be writing a trace too, which is not the one to report on.
        own_run = current_session().follower.run_id
    runs = load_runs(trace, run, configured_options(), own_run, False, cause_and_advice)
    if format == "html":
        content, output = html(runs), output or "belfry-report.html"
    elif format == "junit":
        content = junit(runs)
    else:
        content = mermaid([play.graph for each in runs for play in each.plays])
    caller.publish(content, output)
    if output:
        caller.terminal.show([Line(f"Wrote {output}")])


VERB = Verb(
    report,
    "Without --output, the page goes to belfry-report.html.",
    examples=("", "trace.jsonl --format junit --output handlers.xml"),
    arguments=(
        Argument(
            "trace",
            "The trace to read. By default the configured `trace_file`, or else the latest trace.",
            metavar="TRACE",
            positional=True,
        ),
        Argument(
            "run",
            "`all`, `first`, `last`, a run's id, or its number (from 1 or -1) among the runs with handlers.",
            default="all",
        ),
        Argument("format", "The format of the report.", default="html", choices=("html", "mermaid", "junit")),
        Argument(
            "output",
            "A file for the report. Without it, HTML goes to `belfry-report.html` and the others to the terminal.",
            metavar="FILE",
        ),
    ),
    ansible_flags=("verbose",),
)
