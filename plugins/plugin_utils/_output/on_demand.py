"""What `deliver --run` has run, and where `deliver --serial` has stopped."""

from collections import defaultdict

from .._features.deliver.plan import DeliveryPlan
from .._model.reasons import reason
from .._model.text import Line, columns, host_list
from .reasons import sentence


def demand_lines(plan: DeliveryPlan, tracing: bool, in_full: bool) -> list[Line]:
    """With `tracing`, the recap's table has already told of each handler that has had an outcome."""
    demand, pacing, lines = plan.on_demand, plan.pacing, []
    hosts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for each in demand.answers if demand else ():
        if tracing and each.status in ("ran", "failed", "skipped"):
            continue
        status = each.status.upper() if each.status in ("failed", "not run") else each.status
        hosts[status, each.label, sentence(each.why) if each.why else "asked for with --run"].append(each.host)
    rows = [(status, label, host_list(names, in_full), why) for (status, label, why), names in hosts.items()]
    for row, text in zip(rows, columns(rows), strict=True):
        lines.append(Line(text, "error" if row[0].isupper() else "changed"))
    if pacing and pacing.failed and pacing.left:
        names = {"hosts": host_list(sorted(pacing.failed), in_full), "left": host_list(sorted(pacing.left), in_full)}
        return [*lines, Line(sentence(reason("serial_halted", **names)), "error")]
    missed = demand.without_a_host if demand else ()
    return lines + [Line(sentence(reason("run_has_no_host", target=target)), "error") for target in missed]
