"""What `verify` expected, and what happened instead on which hosts."""

from collections import defaultdict
from collections.abc import Iterable

from .._model.text import host_list
from .._trace.digest import OutcomeSummary
from .._trace.expectations import Failure

AS_EXPECTED = "The handlers did as expected."


def _described(summary: OutcomeSummary) -> str:
    status = summary.status.replace("_", " ")
    return f"`{summary.handler.label}` {status}" + (f" ({summary.explanation})" if summary.explanation else "")


def _expected_and_found(failure: Failure) -> tuple[str, str]:
    names, found = ", ".join(f"`{name}`" for name in failure.names), ", ".join(map(_described, failure.outcomes))
    match failure.code:
        case "did_not_run":
            return f"{names} ran", found or "nothing notified it"
        case "ran":
            causes = ", ".join(f'"{source.name}" ({source.place})' for source, _topic in failure.outcomes[0].notifiers)
            return f"{names} did not run", f"{found}, notified by {causes}"
        case "may_have_run":
            return f"{names} did not run", f"it may have: {found}"
        case "other_order":
            order = ", ".join(f"`{each.handler.label}`" for each in failure.outcomes)
            return f"the order {names}", order or "none of them ran"
    return "nothing lost", found or f"{names} is in doubt"


def failure_lines(failures: Iterable[Failure]) -> list[str]:
    hosts = defaultdict(list)
    for failure in failures:
        hosts[_expected_and_found(failure)].append(failure.host)
    return [f"expected: {expected}; on {host_list(some, False)}: {found}" for (expected, found), some in hosts.items()]
