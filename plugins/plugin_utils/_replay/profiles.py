"""Sums a handler up for the decision."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .._ledger.evidence import Profile
from .._model.errors import BelfryError
from .._model.records import Handler
from .._model.templates import is_template, strings_in
from .._steps.effects import UnrenderedVariables
from .._steps.reboots import looks_like_reboot
from .._templates.evaluator import filled
from .fingerprinter import Fingerprinter
from .relations import is_independent, relations_in


def profile_of(handler: Handler, host: str, fingerprinter: Fingerprinter, replay: str | None = None) -> Profile:
    """`replay` is a `belfry_replay` from the play or the inventory. What bars a handler bars those that set it off."""
    play = fingerprinter.play
    relations = relations_in(play.table)
    set_off = relations.set_off_by(handler)
    is_circular = play.table.latest(handler) in set_off
    set_off = play.table.with_chains([*set_off, *_notified_by_templates([handler, *set_off], host, fingerprinter)])
    words = {replay, *(part.declared.replay for each in (handler, *set_off) for part in each.parts)}
    unvouched = (each for each in (handler, *set_off) if each.declared.replay != "always" and not is_independent(each))
    barred = ""
    if "never" in words or "unclear" in words:
        barred = "replay_never" if "never" in words else "replay_unclear"
    elif is_circular:
        barred = "notifies_itself"
    elif any(looks_like_reboot(each, _variables(each, host, fingerprinter)) for each in unvouched):
        barred = "reboot"
    return Profile(relations.role_of(handler), play.table.rank[handler], handler.declared.replay == "always", barred)


def _notified_by_templates(handlers: list[Handler], host: str, fingerprinter: Fingerprinter) -> Iterator[Handler]:
    """What their templated `notify` entries may reach on this host."""
    relations = relations_in(fingerprinter.play.table)
    for handler in handlers:
        for entry in (entry for part in handler.parts for entry in part.notify if not entry.literal):
            variables = UnrenderedVariables(_variables(handler, host, fingerprinter, True))
            for text in strings_in(filled(entry.text, variables, exact=True)):
                if not (is_template(text) and entry.guess):
                    yield from relations.may_answer(text)


def replay_word_around(handler: Handler, host: str, fingerprinter: Fingerprinter) -> str | None:
    """Only a handler's own `vars` can say `always`. Any other `belfry_replay` that it sees keeps its debt."""
    own, seen = handler.declared.replay, _variables(handler, host, fingerprinter, True).get("belfry_replay")
    word = None if seen is None else str(fingerprinter.plain(seen)).strip().lower()
    if word and word != own and not (own and "{" in word):
        return "never" if word == "never" else "unclear"
    return None


def _variables(handler: Handler, host: str, fingerprinter: Fingerprinter, always: bool = False) -> Mapping[str, Any]:
    """Core is slow to gather variables, so it is not asked for a handler that reads none."""
    with suppress(BelfryError):
        if always or any(part.inputs.acting.paths for part in handler.parts):
            return fingerprinter.play.variables(handler, host)
    return {}
