"""Where `deliver --run` will act and what it has run, and where `deliver --serial` has stopped."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from .._features.deliver.plan import DeliveryPlan
from .._model.reasons import Reason, reason
from .._model.text import Line, columns, counted, host_list
from .commands import Commands
from .plain import short_name
from .reasons import advice_of, cause_of, sentence

TITLE = "HANDLERS TO RUN ON DEMAND"


def host_lines(hosts: Mapping[str, Collection[str]], checking: bool) -> list[Line]:
    """Every host is named, however many there are."""
    verb = "would run" if checking else "is about to run"
    lines = [
        Line(f"`{short_name(label)}` {verb} on {counted(len(some), 'host')}: {host_list([*some], True)}", "warning")
        for label, some in hosts.items()
        if some
    ]
    if any(len(some) > 1 for some in hosts.values()):
        lines.append(Line("--run takes every host of the plays that have the handler, owed or not; -l chooses fewer."))
    return lines


def answer_lines(plan: DeliveryPlan, commands: Commands, tracing: bool, in_full: bool) -> list[Line]:
    """With `tracing`, the recap's table has already told of each handler that has had an outcome."""
    if not (demand := plan.on_demand):
        return []
    groups: dict[tuple[str, str, Reason | None], list[str]] = defaultdict(list)
    for each in demand.answers:
        if not (tracing and each.status in ("ran", "failed", "skipped")):
            status = each.status.upper() if each.status in ("failed", "not run") else each.status
            groups[status, short_name(each.label), each.why].append(each.host)
    rows = [
        (status, label, host_list(hosts, in_full), cause_of(why) if why else "asked for with --run")
        for (status, label, why), hosts in groups.items()
    ]
    lines = []
    for ((status, _label, why), hosts), text in zip(groups.items(), columns(rows), strict=True):
        lines.append(Line(text, "error" if status.isupper() else "changed"))
        # The command must not run the handler a second time on the hosts where it has run.
        has_run = any(each.status in ("ran", "failed") for each in demand.answers)
        if step := why and advice_of(why, commands._replace(limit=",".join(hosts)) if has_run else commands):
            lines.append(Line(f"  to do: {step}"))
    missed = () if plan.pacing and plan.pacing.failed and plan.pacing.left else demand.without_a_host
    return lines + [Line(sentence(reason("run_has_no_host", target=target)), "error") for target in missed]


def stop_lines(plan: DeliveryPlan, told: set[str], in_full: bool) -> list[Line]:
    pacing = plan.pacing
    if not (pacing and pacing.failed and (left := pacing.left - told)):
        return []
    names = {"hosts": host_list(sorted(pacing.failed), in_full), "left": host_list(sorted(left), in_full)}
    return [Line(sentence(reason("run_halted" if plan.on_demand else "serial_halted", **names)), "error")]
