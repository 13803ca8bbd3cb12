"""What a handler's outcome means for a debt that it leaves unpaid."""

import re

from .._ledger.debt import Happening
from .._model.events import Outcome
from .._model.records import Handler, Step
from .relations import is_reboot, names_set_by

_FILE_TEST = re.compile(r"\bis\s+(not\s+)?(\w+\.\w+\.)?(is_)?(exists|file|dir|directory|link|link_exists|mount)\b")


def is_only_a_replay(outcome: Outcome) -> bool:
    """Without the ledger, the handler would not have been notified in this run."""
    roots = [root for each in outcome.notifications for root in each.roots]
    return bool(roots) and all(root.result == "replayed" for root in roots)


def _lost_its_connection(outcome: Outcome) -> Handler | None:
    """The step of its own at which that happened."""
    step = outcome.cause.step if outcome.cause and outcome.started and outcome.reason == "unreachable" else None
    return step if isinstance(step, Handler) else None


def has_rebooted(outcome: Outcome) -> bool:
    """A reboot that is allowed to drop its connection has done its work by dropping it."""
    step = _lost_its_connection(outcome)
    return (
        step is outcome.handler
        and outcome.dropped
        and outcome.handler.ignores_unreachable
        and is_reboot(outcome.handler)
    )


def happening_of(outcome: Outcome) -> Happening:
    kind, replayed = outcome.cause.kind if outcome.cause else "", is_only_a_replay(outcome)
    if step := _lost_its_connection(outcome):
        # It may cut the connection itself, as a restart of the network does. One sign alone can be bad luck.
        signs = (outcome.dropped, step.ignores_unreachable, replayed)
        return "must not repeat" if sum(signs) > 1 else "lost"
    if outcome.status != "failed":
        return "lost"
    if kind == "ignored" or (kind == "rescued" and replayed):
        return "must not repeat"
    return "replay failed" if replayed else "lost"


def skipped_steps(outcome: Outcome) -> list[Step]:
    return [step for step, result in outcome.steps if result.status == "skipped"]


def is_skipped_by_its_variables(step: Step, handler: Handler) -> bool:
    """Whether only what the fingerprint holds decides the step, so that the lost handler would have skipped it too."""
    reads = step.inputs.deciding.names | step.inputs.acting.names if isinstance(step, Handler) else set()
    looks_at_files = any(_FILE_TEST.search(each.expression) for each in step.conditions)
    return bool(step.conditions or step.loops) and not looks_at_files and reads.isdisjoint(names_set_by(handler))
