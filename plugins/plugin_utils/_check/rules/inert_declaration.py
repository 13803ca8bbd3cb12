"""The `inert-declaration` rule."""

from collections.abc import Iterator

from ..._features.rolling.declared import mentions_rolling
from ..._model.findings import Finding, Mention, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("inert-declaration", "warning", "The enabled plugins cannot honour a declaration", breaks_handlers=True)


def _missing_plugins(view: PlayView) -> Iterator[Finding]:
    outline = view.outline
    steps = (*outline.tasks, *(part for handler in view.table.handlers for part in handler.parts))
    for step in () if outline.has_ledger else steps:
        declared, needs = step.declared, "the belfry.handlers.ledger callback"
        names = ["belfry_notify"] if declared.notify else []
        if not names and not outline.has_our_strategy:
            names = ["belfry_payload"] * declared.payload + ["belfry_cancels"] * bool(declared.cancels)
            needs += " or a belfry.handlers strategy"
        for name in names:
            message = f"`{name}` does nothing without {needs}"
            yield RULE.finding(message, mention("declared", step), help="enable that in ansible.cfg", subject=name)


def check(view: PlayView) -> Iterator[Finding]:
    outline = view.outline
    if mentions_rolling(outline):
        from ..._features.rolling.obstacles import stock_obstacle

        if obstacle := stock_obstacle(outline, view.table):
            yield RULE.finding("", *obstacle.mentions, help="", why=obstacle.why, subject="belfry_serial")
    yield from _missing_plugins(view)
    if not outline.pins_strategy or outline.has_our_strategy:
        return
    steps = [step for step in (*outline.tasks, *view.table.handlers) if step.declared.needs_strategy]
    steps = [step for step in steps if RULE.id not in step.declared.ignore]
    ordered = view.options.order != "defined" and ("order" in outline.options or view.declared_order[0])
    if steps or ordered:
        what = "its declarations do" if steps else f"`order: {view.options.order}` does"
        yield RULE.finding(
            f"the play pins the strategy `{outline.strategy}`, so {what} nothing",
            Mention("play", outline.place, outline.name),
            *(mention("declared", step) for step in steps[:3]),
            help="use a belfry.handlers strategy in this play, or remove its `strategy`",
        )
