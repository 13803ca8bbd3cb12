"""What is owed and what is stale, in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from .._features.host_evidence.services import Service
from .._model.text import printable
from .owed import Owed

_COUNT, _SINCE = "belfry_handlers_owed", "belfry_handler_owed_since_timestamp_seconds"
_STALE, _UNKNOWN = "belfry_service_stale", "belfry_service_unknown"


def prometheus(listing: Iterable[Owed], mask: Callable[[str], str]) -> str:
    # Group by the labels after masking and escaping, since a duplicate series makes the whole scrape fail.
    series = defaultdict(list)
    for owed in listing:
        labels = {"scope": owed.first.scope, "host": owed.first.host, "handler": owed.label, "state": owed.state}
        written = ",".join(f'{name}="{_escaped(mask(value))}"' for name, value in labels.items())
        series[written].append(owed.first.recorded)
    ordered = sorted(series.items())
    lines = [
        f"# HELP {_COUNT} Debts of this handler on this host.",
        f"# TYPE {_COUNT} gauge",
        *(f"{_COUNT}{{{written}}} {len(times)}" for written, times in ordered),
        f"# HELP {_SINCE} When the oldest of them was recorded.",
        f"# TYPE {_SINCE} gauge",
        *(f"{_SINCE}{{{written}}} {int(min(times))}" for written, times in ordered),
    ]
    return "\n".join(lines) + "\n"


def stale_gauges(services: Iterable[Service], scope: str, mask: Callable[[str], str]) -> str:
    """A service that could not be judged has no value for the first gauge, since 0 would say that it is not stale."""
    states = defaultdict(set)
    for each in services:
        labels = {"scope": scope, "host": each.host, "unit": each.unit or ""}
        states[",".join(f'{name}="{_escaped(mask(value))}"' for name, value in labels.items())].add(each.verdict.state)
    judged = {labels: found for labels, found in states.items() if "stale" in found or "unknown" not in found}
    lines = [
        f"# HELP {_STALE} Whether the unit runs on files that have changed since it loaded them.",
        f"# TYPE {_STALE} gauge",
        *(f"{_STALE}{{{labels}}} {int('stale' in found)}" for labels, found in judged.items()),
        f"# HELP {_UNKNOWN} Whether that could not be told.",
        f"# TYPE {_UNKNOWN} gauge",
        *(f"{_UNKNOWN}{{{labels}}} {int(labels not in judged)}" for labels in states),
    ]
    return "\n".join(lines) + "\n"


def _escaped(value: str) -> str:
    return printable(value).replace("\\", "\\\\").replace('"', '\\"')
