"""The `shadowed-handler` rule."""

from collections.abc import Iterator
from dataclasses import replace

from ..._model.effects import Unit
from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._model.resolver import Match
from ..._model.templates import is_template
from ..fixes.edits import replace_notify
from ..fixes.fix import Fix, PlayUse, handler_in, real_path, spot, step_in
from ..rule import Rule
from ..view import PlayView

RULE = Rule(
    "shadowed-handler",
    "warning",
    "Two handlers share a name, and a notify gets the wrong one or only one",
    breaks_handlers=True,
)
_REPEATABLE = frozenset(("restart", "reload", "daemon-reload", "test"))


def check(view: PlayView) -> Iterator[Finding]:
    noted = set()
    for sender in view.senders:
        for _text, match in sender.matches() if sender.step.runs and not sender.step.effects.never_changes else ():
            winner = match.handler
            for loser in (each for each in match.shadowed if not _do_the_same(winner, each)):
                # Two conditional includes may exclude each other. If both load, the run reports it.
                exclusive = view.may_not_load(winner) and view.may_not_load(loser)
                if not winner.runs or exclusive or not _is_meant(sender.step, match, loser):
                    continue
                chain = sender.table.with_chains([winner])
                if _covers(chain, loser, is_sure=True):
                    continue
                # Two uses of one role may differ only in what the handler's conditions read.
                is_alike = winner.place == loser.place and bool(winner.target) and winner.target == loser.target
                if not (is_alike or _covers(chain, loser, is_sure=False)):
                    yield _report(sender.step, match, loser)
                elif winner.place not in noted:
                    noted.add(winner.place)
                    yield replace(_report(sender.step, match, loser), severity="note")


def _covers(chain: list[Handler], loser: Handler, is_sure: bool) -> bool:
    """Whether the loser only restarts, reloads or tests, and the handlers that run do that too.

    Unless `is_sure`, they may do it under a condition that the loser lacks, without enabling the service, or to a
    service that may be the same.
    """
    extras = loser.traits.extras.difference(*(each.traits.extras for each in chain))
    # A package or a task has usually enabled the service already.
    extras -= set() if is_sure else {"enabled"}
    if loser.notify or loser.sets or extras or loser.effects.kinds - _REPEATABLE or not loser.traits.acts:
        return False
    # The later links of a chain may be off in check mode, or where the service is not managed.
    links = ((each.name != loser.name or not is_sure, part) for each in chain for part in each.parts)
    parts = (part for may_be_off, part in links if may_be_off or part.gates <= loser.gates)
    able = [part for part in parts if (part.traits.become, loser.traits.become) != ("unset", "root")]

    def is_same(part: Handler, ours: Unit, theirs: Unit) -> bool:
        if ours == theirs:
            has_same_values = (part.settings, part.loop_templates) == (loser.settings, loser.loop_templates)
            return has_same_values or not is_template(ours.name)
        # A variable that we cannot read may name the service that the other handler spells out.
        is_open = not is_sure and part.place != loser.place and is_template(ours.name) != is_template(theirs.name)
        return is_open and ours.context == theirs.context and ours.may_be(theirs)

    return all(
        any(each.verb == act.verb and is_same(part, each.unit, act.unit) for part in able for each in part.traits.acts)
        for act in loser.traits.acts
    )


def _do_the_same(winner: Handler, loser: Handler) -> bool:
    """Whether the handler that runs does all the work of the other. It may add a daemon-reload or `become`."""
    if winner.opaque or loser.opaque or len(winner.parts) != len(loser.parts):
        return False
    return all(
        ours.behaviour & theirs.behaviour
        and ours.extras >= theirs.extras
        and (ours.become, theirs.become) != ("unset", "root")
        for ours, theirs in ((one.traits, two.traits) for one, two in zip(winner.parts, loser.parts, strict=True))
    )


def _closeness(step: Step, handler: Handler) -> int:
    """2 for the step's own handler, 1 for that of a role that it depends on or belongs to, else 0."""
    if step.role is None or handler.role is None:
        return 2 if step.role is handler.role else 0
    if step.role.uid == handler.role.uid:
        return 2
    return int(step.role.uid in handler.role.dependents or handler.role.uid in step.role.dependents)


def _is_meant(step: Step, match: Match, loser: Handler) -> bool:
    if match.by == "listen":
        return True
    group = (match.handler, *match.hides)
    winner_closeness, loser_closeness = (
        max(_closeness(step, each) for each in group if each.definition == handler.definition)
        for handler in (match.handler, loser)
    )
    return loser_closeness >= winner_closeness and loser_closeness == max(_closeness(step, each) for each in group)


def _report(step: Step, match: Match, loser: Handler) -> Finding:
    winner = match.handler
    if winner.place == loser.place:
        message = f"`{loser.title}` runs once, with the parameters of the role's last use"
        advice = "put the parameter in the handler's name and in the `notify`, or hand it over with `belfry_payload`"
    else:
        message = f"`{loser.label}` never runs for this notify, because another handler has the same name"
        advice = "rename one of them"
        if match.by != "listen" and loser.role and (not winner.role or winner.role.name != loser.role.name):
            advice += f", or notify `{loser.label}`"
    return RULE.finding(
        message,
        mention("shadowed", loser),
        mention("runs instead", winner),
        mention("notified", step),
        help=advice,
        subject=winner.role.fqcn if winner.role else "",
    )


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    """Puts the role into a notify that a role's task means for that role's own handler. No handler is renamed."""
    own, winner = handler_in(finding, "shadowed"), handler_in(finding, "runs instead")
    step = step_in(finding, "notified")
    if not (own and winner and step and own.role and winner.role and step.role) or own.naming != "literal":
        return
    # The play, or a role that depends on this one, may override the handler on purpose.
    is_stranger = winner.role.path != own.role.path and not _closeness(step, winner)
    # A role outside a `roles` folder gets its name from whoever installs it.
    has_fixed_name = spot(step).file.startswith(f"{real_path(own.role.path)}/") and own.role.path.endswith(
        f"/roles/{own.role.name}"
    )
    name, qualified = own.name, own.label
    is_by_name_alone = all(each.by == "name" for each in view.table.resolve(name))
    is_exact = [each.handler.definition for each in view.table.resolve(qualified)] == [own.definition]

    def suits(play: PlayUse) -> bool:
        answers = (each.answers.get(name, []) for each in play.notifiers if spot(each.step) == spot(step))
        return all(
            [(spot(h), h.label, listens) for h, listens in each] == [(spot(own), qualified, False)] for each in answers
        )

    if is_stranger and has_fixed_name and is_by_name_alone and is_exact:
        yield Fix(
            f"notify `{qualified}`",
            step,
            lambda source_of: replace_notify(source_of(step), step, name, qualified),
            suits,
        )
