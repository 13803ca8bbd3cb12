"""What is owed, in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from .._model.text import printable
from .owed import Owed

_COUNT, _SINCE = "belfry_handlers_owed", "belfry_handler_owed_since_timestamp_seconds"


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


def _escaped(value: str) -> str:
    return printable(value).replace("\\", "\\\\").replace('"', '\\"')
