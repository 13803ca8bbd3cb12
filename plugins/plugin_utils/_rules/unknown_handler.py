"""The `unknown-handler` rule."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from difflib import get_close_matches

from .._model.events import StepFinished
from .._model.findings import Finding, Mention, mention
from .._model.near_misses import is_near_miss
from .._model.notifications import source_text
from .._model.records import Choice, Handler, Hidden, Notify, Step, Unreached
from .._model.resolver import HandlerTable, spellings
from .._model.templates import could_render_as, has_fixed_text, is_template, squeeze
from ._rule import Rule
from ._view import PlayView, Sender

RULE = Rule("unknown-handler", "error", "A notify matches no handler")
OBSERVES = StepFinished
Diagnosis = tuple[list[Mention], str]


def check(view: PlayView) -> Iterator[Finding]:
    any_opaque = any(step.opaque for step in view.outline.tasks)
    hidden = {gap.hides for gap in view.outline.gaps if not (gap.step and gap.step.in_handlers)}
    behind_all: Hidden | None = "handlers" if "handlers" in hidden else "tasks" if "tasks" in hidden else None
    for sender in view.senders:
        step = sender.step
        table = view.table if sender.within else view.table_of(step.blocks_loaded)
        behind, is_hidden = (behind_all, any_opaque) if sender.within else (step.behind, step.behind_opaque)
        # A run judges a notify behind an include when it gets there. A role that is not here may well answer.
        if (is_hidden and behind is None) or behind == "handlers" or (sender.within and view.outline.is_fragment):
            continue
        for entry in step.notify:
            if entry.literal and not table.resolve(entry.text) and not table.may_yet_answer(entry.text):
                unreached = _unreached(view, sender)
                if not (sender.within and view.outline.partial and unreached):
                    finding = report(view, step, entry.text, unreached=unreached)
                    yield _doubted(finding, _doubt(view, step, entry.text, behind))
            elif not entry.literal and (twin := _unusable_twin(table, entry.text, entry.guess)):
                yield RULE.finding(
                    f"nothing answers `{entry.text}`",
                    mention("notified", step),
                    *twin[0],
                    help=twin[1],
                    certain=False,
                    subject=entry.text,
                )
            else:
                unanswered = (each for each in entry.choices or () if not _may_be_answered(each, table))
                yield from (_report_choice(view, step, entry, each) for each in unanswered)


def _doubt(view: PlayView, step: Step, name: str, behind: Hidden | None) -> str | None:
    """Why something that `check` has not seen may answer after all."""
    if behind:
        return "an include that could not be read may load the handler"
    if not (view.outline.alone or step.candidacy == "guessed"):
        return None
    for handler in view.table.handlers:
        texts = (*spellings(handler, handler.name), *handler.listen)
        if _out_of_reach(handler, name) or any(is_near_miss(name, text) for text in texts if not is_template(text)):
            return None
    return "the role's caller may have the handler" if view.outline.alone else "the include may never load this file"


def _doubted(finding: Finding, doubt: str | None) -> Finding:
    if doubt is None or finding.severity != "error":
        return finding
    return replace(finding, severity="warning", help=f"{finding.help} (only a warning, because {doubt})")


def among(finding: Finding, answered: Container[str]) -> Finding:
    """A candidate file whose handler is in some other play may be meant only for that play's hosts."""
    step = next((each.step for each in reversed(finding.mentions[:2]) if each.step and not each.step.in_handlers), None)
    if finding.rule != RULE.id or not (step and step.candidacy) or finding.subject not in answered:
        return finding
    finding = _doubted(finding, "this play's hosts may never load the file")
    is_far_fetched = step.candidacy == "guessed" and not step.behind
    return (
        replace(finding, severity="note", help=finding.help.replace("a warning", "a note"))
        if is_far_fetched
        else finding
    )


def _may_be_answered(choice: Choice, table: HandlerTable) -> bool:
    name = choice.name
    if not is_template(name):
        is_replaced = not choice.is_sure and not any(is_near_miss(name, known) for known in table.names)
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
    if choice.name not in finding.message:
        return finding
    named = [Mention("named", choice.place, choice.name)] if choice.place else []
    return replace(finding, mentions=(finding.mentions[0], *named, *finding.mentions[1:]), subject=choice.name)


def observe(event: StepFinished, view: PlayView) -> Iterator[Finding]:
    """A template has been rendered. Had the task changed, core would have stopped the run."""
    if event.result.status == "ok":
        for name in event.named:
            answered = view.table.resolve(name) or view.table.may_yet_answer(name)
            if not answered and source_text(event.step, name) != name:
                yield report(view, event.step, name, certain=event.result.changed)


def _unreached(view: PlayView, sender: Sender) -> Unreached | None:
    if sender.within is None:
        return sender.step.unreached
    setters = view.setters.get(sender.within.definition, [])
    if sender.step.conditions or not any(setter.step.unreached is None for setter in setters):
        return sender.within.unreached or ("when" if sender.step.conditions else "unnotified")
    return None


def report(view: PlayView, step: Step, name: str, certain: bool = True, unreached: Unreached | None = None) -> Finding:
    written = source_text(step, name)
    # A rendered name that is no handler's name may be a secret or a loop item.
    hidden = written != name and (step.no_log or step.loops)
    mentions, advice = (
        ([], "define a handler for each name that it can give") if hidden else _diagnose(view, step, name)
    )
    # One that misses a `no_log` handler's name is likely to hold the same secret.
    handlers = (handler for outline in (view.outline, *view.others) for handler in outline.handlers)
    hidden = hidden or (written != name and any(handler.has_secret_name for handler in handlers))
    notified = [mention("notified", step)]
    if step.notify_inherited_from:
        # A block's or an import's notify is one mistake, however many tasks inherit it.
        shared = replace(step, place=step.notify_inherited_from, name="notify", source_name="notify")
        notified = [mention("notified", shared), mention("inherits it", step)]
    if step.role and not view.outline.alone and not any(each.part in ("closest", "loaded later") for each in mentions):
        # A role's notify may be answered in every play but this one.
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


def _unusable_twin(table: HandlerTable, template: str, guess: tuple[str, ...] = ()) -> Diagnosis | None:
    """A handler written with the same template, where core will not render it."""
    if any(table.resolve(name) for name in guess):
        return None
    usable = (h.name for h in table.handlers if h.naming != "undefined")
    topics = (topic for handler in table.handlers for topic in handler.listen if not is_template(topic))
    if not guess and any(could_render_as(template, name) for name in (*usable, *topics)):
        return None
    return _template_cause(table, lambda text: squeeze(text) == squeeze(template))


def _template_cause(table: HandlerTable, fits: Callable[[str], bool]) -> Diagnosis | None:
    for handler in table.by_precedence:
        if any(is_template(topic) and fits(topic) for topic in handler.listen):
            return [mention("listener", handler)], "`listen` is never templated; listen to a literal topic"
        if handler.naming == "undefined" and fits(handler.source_name):
            return [mention("handler", handler)], "a handler's name cannot use a host variable; use a `listen` topic"
    return None


def _diagnose(view: PlayView, step: Step, name: str) -> Diagnosis:
    if not name:
        return [], "give an empty list, `[]`, to notify nothing"
    table = view.table
    for match in table.resolve(name):
        advice = "a later `include_role` loads this handler; notify it after that, or use `import_role`"
        return [mention("loaded later", match.handler)], advice
    for handler in table.by_precedence:
        if found := _out_of_reach(handler, name):
            return found
    known = {text: h for h in table.handlers for text in (*(spellings(h, h.name) if h.name else ()), *h.listen)}
    known = {text: handler for text, handler in known.items() if not (is_template(text) or table.secret_owner(text))}
    if found := _near_miss(known, name) or _template_cause(table, lambda text: could_render_as(text, name)):
        return found
    for other in view.others:
        for match in HandlerTable(other.handler_blocks).resolve(name) if other.uid != view.outline.uid else ():
            advice = (
                f"it is defined in the play `{other.name}`, and a play has only its own handlers; define it here too"
            )
            return [mention("another play", match.handler)], advice
    for handler in table.by_precedence:
        if handler.naming == "rendered" and source_text(step, name) == handler.source_name:
            rendered = "" if handler.no_log else f", as `{handler.name}`"
            advice = f"the handler's name is rendered without host variables{rendered}; use a `listen` topic"
            return [mention("handler", handler)], advice
    for close in get_close_matches(name, known, 1, 0.6):
        return [Mention("closest", known[close].place, close)], f"check the spelling; did you mean `{close}`?"
    return [], "define a handler with this name, or one that listens to it"


def _out_of_reach(handler: Handler, name: str) -> Diagnosis | None:
    for wrapper in handler.wrappers:
        if name in spellings(handler, wrapper.name):
            where, advice = "a block", "give each of its tasks `listen`"
            if wrapper.kind == "import":
                where, advice = "an import", "use `include_tasks`, or give its tasks `listen`"
            return [Mention(wrapper.kind, wrapper.place, wrapper.name)], f"that name is on {where}; {advice}"
    for part in handler.steps:
        if name in part.listen or name in spellings(part, part.name):
            advice = "handlers inside `include_tasks` cannot be notified; use `import_tasks`"
            return [mention("defined", part), mention("included by", handler)], advice
    return None


def _near_miss(known: dict[str, Handler], name: str) -> Diagnosis | None:
    role, colon, bare = (part.strip() for part in name.partition(":"))
    spaced = f"{role} : {bare}"
    for text, handler in known.items():
        advice = None
        if text.casefold() == name.casefold():
            advice = f"names are case-sensitive; notify `{text}`"
        elif colon and text == spaced:
            advice = f"a role prefix needs one space on each side of the colon; notify `{text}`"
        elif text.split() == name.split():
            advice = f"the spaces differ; notify `{text}`"
        elif colon and text == bare and text in handler.listen and spaced in spellings(handler, bare):
            advice = f"a role prefix on a topic needs ansible-core 2.17; notify `{text}`"
        if advice:
            return [Mention("closest", handler.place, text)], advice
    return None
