"""The `bad-declaration` rule."""

from collections.abc import Iterable, Iterator

from ..._features.rolling.declared import mentions_rolling
from ..._model.findings import Finding, Mention, mention
from ..._model.near_misses import closest
from ..._model.records import Step, Unreached
from ..._model.templates import could_render_as, holds_template
from ..addresses import problem_with
from ..rule import Rule
from ..view import PlayView

RULE = Rule("bad-declaration", "error", "A declaration is misspelt or has a wrong value", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    outline = view.outline
    play = Mention("play", outline.place, outline.name)
    for option, problem in view.options.problems:
        certain = not holds_template(outline.options[option])
        advice = (
            "correct the value" if certain else "it is read without a host or a lookup, so the configured value applies"
        )
        yield RULE.finding(problem, play, help=advice, certain=certain, subject=option, unreached=outline.unreached)
    if mentions_rolling(outline):
        from ..._features.rolling.obstacles import obstacles_in

        for obstacle in obstacles_in(outline, view.table, view.options.order):
            yield RULE.finding("", *obstacle.mentions, help="", why=obstacle.why, subject="belfry_serial")
    for variable, place in outline.strays:
        if variable == "belfry_hold":
            yield RULE.finding(
                "`belfry_hold` holds nothing in the `vars` of a task, a handler, a block or a role's use",
                Mention("declared", place, variable),
                help="set it with -e, on the play or in the inventory",
                certain=False,
            )
        if variable in ("belfry_hold", "belfry_serial"):
            continue
        yield RULE.finding(
            f"`{variable}` does nothing on a block, an import or a role",
            Mention("declared", place, variable),
            help="write it in the `vars` of the task or handler itself",
            certain=False,
            subject=variable,
        )
    for step in outline.tasks:
        yield from _problems(view, step, step.unreached)
    for handler in view.table.handlers:
        for part in handler.parts:
            yield from _problems(view, part, handler.unreached)


def _problems(view: PlayView, step: Step, unreached: Unreached | None) -> Iterator[Finding]:
    def report(message: str, advice: str, subject: str, certain: bool = True) -> Finding:
        here = mention("declared", step)
        return RULE.finding(message, here, help=advice, certain=certain, subject=subject, unreached=unreached)

    declared = step.declared
    for problem in (each for each in declared.problems if each not in declared.rolling_problems):
        yield report(problem.message, problem.help, problem.variable, problem.certain)
    for rule in declared.ignore:
        if rule not in view.rule_ids:
            yield report(f"`belfry_ignore` names `{rule}`, which is not a rule", _suggest(rule, view.rule_ids), rule)
    written = [entry.text for entry in step.notify]
    for name in declared.timing:
        if name is not None and not any(text == name or could_render_as(text, name) for text in written):
            shown = _shown(view, name)
            message = f"`belfry_timing` names `{shown}`, which the task does not notify"
            yield report(message, _suggest(shown, written), shown)
    if None in declared.timing and not written:
        yield report("`belfry_timing` is on a task that notifies nothing", "add a `notify`", "belfry_timing", False)
    targets = (*declared.after, *declared.before, *declared.absorbs, *declared.guards, *(declared.only or ()))
    targets += declared.cancels
    if declared.payload and not step.bears_on_handlers:
        yield report("`belfry_payload` is on a task that notifies nothing", "add a `notify`", "belfry_payload", False)
    if declared.payload and declared.times("before"):
        advice = "it runs ahead of the change, so `belfry_payloads` is empty for it"
        yield report("`belfry_payload` does not reach a `before` handler", advice, "belfry_payload", False)
    for address in (each for each in declared.notify if each.is_rendered):
        if miss := problem_with(address, view):
            yield report(miss.message, miss.help, f"{address.handler} on {address.hosts}", miss.certain)
    for name in targets:
        if not view.table.resolve(name) and not view.table.may_yet_answer(name) and not _may_load_more(view):
            names = [handler.title for handler in view.table.handlers if handler.name]
            shown = _shown(view, name)
            yield report(f"this play has no handler `{shown}`", _suggest(shown, names), shown, False)


def _shown(view: PlayView, name: str) -> str:
    """The name to print. A rendered target may hold the secret from a `no_log` handler's name, which is hidden."""
    owner = view.table.secret_owner(name)
    if owner is None:
        return name
    return owner.title if view.table.resolve(name) else f"{owner.title} (with other values)"


def _may_load_more(view: PlayView) -> bool:
    return view.outline.partial or any(step.opaque for step in view.outline.tasks)


def _suggest(word: str, choices: Iterable[str]) -> str:
    close = closest(word, choices)
    return f"did you mean `{close}`?" if close else "correct or remove it"
