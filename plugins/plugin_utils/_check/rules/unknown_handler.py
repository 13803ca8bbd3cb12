"""The `unknown-handler` rule."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace

from ..._model.events import StepFinished
from ..._model.findings import Finding, Mention, mention
from ..._model.notifications import source_text
from ..._model.records import Choice, Hidden, Notify, Place, Step, Unreached
from ..._model.resolver import HandlerTable, spellings
from ..._model.templates import could_render_as, has_fixed_text, is_template, squeeze
from ..diagnosis import Diagnosis, diagnose, is_meant_for_a_known_handler, is_typo_despite_gaps, template_cause
from ..rule import Rule
from ..view import PlayView, Sender

RULE = Rule("unknown-handler", "error", "A notify matches no handler", breaks_handlers=True)
OBSERVES = StepFinished


def check(view: PlayView) -> Iterator[Finding]:
    any_opaque = any(step.opaque for step in view.outline.tasks)
    hidden = {gap.hides for gap in view.outline.gaps if not (gap.step and gap.step.in_handlers)}
    behind_all: Hidden | None = "handlers" if "handlers" in hidden else "tasks" if "tasks" in hidden else None
    table_at = _table_finder(view)
    for sender in view.senders:
        step = sender.step
        table = view.table if sender.within else table_at(step)
        behind, is_hidden = (behind_all, any_opaque) if sender.within else (step.behind, step.behind_opaque)
        # Skip a notify that an unread include or a missing role may answer. A run checks it when it gets there.
        if (is_hidden and behind is None) or (sender.within and view.outline.is_fragment):
            continue
        for entry in step.notify:
            if behind == "handlers" and not (entry.literal and is_typo_despite_gaps(view, step, entry.text)):
                continue
            if entry.text in view.outline.neighbours and not is_meant_for_a_known_handler(view.table, entry.text):
                continue
            if entry.literal and not table.resolve(entry.text) and not table.may_yet_answer(entry.text):
                unreached = _unreached(view, sender)
                if not (sender.within and view.outline.partial and unreached):
                    finding = report(view, step, entry.text, unreached=unreached)
                    yield _as_warning(finding, _why_uncertain(view, step, entry.text, behind))
            elif not entry.literal and (match := _unrendered_match(table, entry.text, entry.guess)):
                yield RULE.finding(
                    f"nothing answers `{entry.text}`",
                    mention("notified", step),
                    *match[0],
                    help=match[1],
                    certain=False,
                    subject=entry.text,
                )
            else:
                unanswered = (each for each in entry.choices or () if not _may_be_answered(each, table))
                yield from (_report_choice(view, step, entry, each) for each in unanswered)


def _table_finder(view: PlayView) -> Callable[[Step], HandlerTable]:
    """A function from a task to the handlers loaded by then. For speed it reuses the final table where it can."""
    if view.outline.partial:
        return lambda _step: view.table
    first: dict[str, int] = {}
    for number, block in enumerate(view.outline.handler_blocks):
        for handler in block:
            for name in (*spellings(handler, handler.name), *handler.listen):
                first.setdefault(name, number)
    is_plain = all(handler.naming in ("literal", "rendered") for handler in view.table.handlers)

    def table_at(step: Step) -> HandlerTable:
        is_same = is_plain and all(
            each.literal and first.get(each.text, -1) < step.blocks_loaded for each in step.notify
        )
        return view.table if is_same else view.table_of(step.blocks_loaded)

    return table_at


def _why_uncertain(view: PlayView, step: Step, name: str, behind: Hidden | None) -> str | None:
    """Why something that `check` has not seen may answer after all."""
    if behind == "handlers":
        return "a role or file that could not be read may have the handler"
    if behind:
        return "an include that could not be read may load the handler"
    if not (view.outline.alone or step.candidacy == "guessed"):
        return None
    if is_meant_for_a_known_handler(view.table, name):
        return None
    return "the role's caller may have the handler" if view.outline.alone else "the include may never load this file"


def _as_warning(finding: Finding, doubt: str | None) -> Finding:
    if doubt is None or finding.severity != "error":
        return finding
    return replace(finding, severity="warning", help=f"{finding.help} (only a warning, because {doubt})")


def conditional_notifies(view: PlayView) -> set[tuple[Place, str]]:
    """The place and name of each notify that a role sends under a `when`, and that this play answers."""
    steps = (sender.step for sender in view.task_senders if sender.step.role and sender.step.gates)
    return {(step.place, entry.text) for step in steps for entry in step.notify if view.table.resolve(entry.text)}


def weigh_against_other_plays(
    finding: Finding, is_alone: bool, answered: Container[str], conditional: Container[tuple[Place, str]]
) -> Finding | None:
    """Lowers or drops the finding if the task may run only where another play or role has the handler.

    `answered` has the names of all the handlers that were read, and `conditional` all the `conditional_notifies`.
    """
    step = next((each.step for each in reversed(finding.mentions[:2]) if each.step and not each.step.in_handlers), None)
    if finding.rule != RULE.id or finding.subject not in answered:
        return finding
    if is_alone and finding.severity != "error":
        return None
    if step and not step.candidacy and step.gates and (step.place, finding.subject) in conditional:
        return _as_note(_as_warning(finding, "its `when` may hold only in the plays that have the handler"))
    if not (step and step.candidacy):
        return finding
    finding = _as_warning(finding, "this play's hosts may never load the file")
    is_unlikely = step.candidacy == "guessed" and not step.behind
    return _as_note(finding) if is_unlikely else finding


def _as_note(finding: Finding) -> Finding:
    return replace(finding, severity="note", help=finding.help.replace("a warning", "a note"))


def _may_be_answered(choice: Choice, table: HandlerTable) -> bool:
    name = choice.name
    if not is_template(name):
        is_replaced = not choice.is_sure and not is_meant_for_a_known_handler(table, name)
        return bool(table.resolve(name)) or table.may_yet_answer(name) or is_replaced
    is_open = not (table.handlers and has_fixed_text(name)) or any(each.naming == "unknown" for each in table.handlers)
    return is_open or any(could_render_as(name, known) for known in table.names)


def _report_choice(view: PlayView, step: Step, entry: Notify, choice: Choice) -> Finding:
    """The inventory may give the variable another value, so this is never an error."""
    if is_template(choice.name):
        message, advice = f"nothing can answer `{entry.text}`", "no handler's name or topic has this form"
        return RULE.finding(message, mention("notified", step), help=advice, certain=False, subject=entry.text)
    # Only this entry can have given the name, and a loop item that is written in the playbook is no secret.
    finding = report(view, replace(step, notify=(entry,), loops=False), choice.name, certain=False)
    # A name that is no slip may be one that only comes up where the task is skipped.
    if step.gates and not is_meant_for_a_known_handler(view.table, choice.name):
        finding = replace(finding, severity="note")
    if choice.name not in finding.message:
        return finding
    named = [Mention("named", choice.place, choice.name)] if choice.place else []
    return replace(finding, mentions=(finding.mentions[0], *named, *finding.mentions[1:]), subject=choice.name)


def observe(event: StepFinished, view: PlayView) -> Iterator[Finding]:
    """Checks the rendered names of a templated `notify`. Core itself notices only if the task has changed."""
    if event.result.status == "ok":
        for name in event.named:
            answered = view.table.resolve(name) or view.table.may_yet_answer(name)
            if not answered and source_text(event.step, name) != name:
                yield report(view, event.step, name, certain=event.result.changed)


def _unreached(view: PlayView, sender: Sender) -> Unreached | None:
    if sender.within is None:
        return sender.step.unreached
    triggers = view.triggers.get(sender.within.definition, [])
    if sender.step.conditions or not any(trigger.step.unreached is None for trigger in triggers):
        return sender.within.unreached or ("when" if sender.step.conditions else "unnotified")
    return None


def report(view: PlayView, step: Step, name: str, certain: bool = True, unreached: Unreached | None = None) -> Finding:
    written = source_text(step, name)
    # A rendered name that is no handler's name may be a secret or a loop item.
    hidden = written != name and (step.no_log or step.loops)
    mentions, advice = ([], "define a handler for each name that it can give") if hidden else diagnose(view, step, name)
    # A name that was meant for a `no_log` handler probably holds the same secret.
    handlers = (handler for outline in (view.outline, *view.others) for handler in outline.handlers)
    hidden = hidden or (written != name and any(handler.has_secret_name for handler in handlers))
    notified = [mention("notified", step)]
    if step.notify_inherited_from:
        # A block's or an import's notify is one mistake, however many tasks inherit it.
        shared = replace(step, place=step.notify_inherited_from, name="notify", source_name="notify")
        notified = [mention("notified", shared), mention("inherits it", step)]
    if step.role and not view.outline.alone and not any(each.part in ("closest", "loaded later") for each in mentions):
        # Name the play, since the role may find its handler in every other play that uses it.
        mentions.append(Mention("in the play", view.outline.place, view.outline.name))
    can_fire = view.outline.missing_handler_is_fatal and not step.effects.never_changes
    return RULE.finding(
        f"nothing answers `{written if hidden else name}`" if name else "the notify gives an empty name",
        *notified,
        *mentions,
        help=advice,
        certain=certain and can_fire,
        subject=written,
        unreached=unreached,
    )


def _unrendered_match(table: HandlerTable, template: str, guess: tuple[str, ...] = ()) -> Diagnosis | None:
    """A handler or topic that has the same template as the `notify`, in a place where core does not render it."""
    if any(table.resolve(name) for name in guess):
        return None
    usable = (h.name for h in table.handlers if h.naming != "undefined")
    topics = (topic for handler in table.handlers for topic in handler.listen if not is_template(topic))
    if not guess and any(could_render_as(template, name) for name in (*usable, *topics)):
        return None
    return template_cause(table, lambda text: squeeze(text) == squeeze(template))
