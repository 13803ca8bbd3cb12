"""`report`: turns a trace into a page, a graph or JUnit XML."""

from ..._ansible.caller import Caller
from ..._ansible.environment import configured_options
from ..._model.text import Line
from ..._output.html import html
from ..._output.junit import junit
from ..._output.mermaid import mermaid
from ..._trace.source import load_runs


def report(
    caller: Caller, *, trace: str | None, run: str, format: str, output: str | None, own_run: str | None = None
) -> None:
    runs = load_runs(trace, run, configured_options(), own_run, False)
    if format == "html":
        content, output = html(runs), output or "belfry-report.html"
    elif format == "junit":
        content = junit(runs)
    else:
        content = mermaid([play.graph for each in runs for play in each.plays])
    caller.publish(content, output)
    if output:
        caller.terminal.show([Line(f"Wrote {output}")])
