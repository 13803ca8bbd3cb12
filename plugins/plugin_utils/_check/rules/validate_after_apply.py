"""The `validate-after-apply` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.ordering import Edge
from ..._model.records import Handler, Step
from ..._steps.commands import tests_service
from ..fixes.fix import Fix, handler_in
from ..fixes.reordering import move_up
from ..rule import Rule
from ..view import PlayView, acts_of

RULE = Rule(
    "validate-after-apply",
    "warning",
    "A config test runs after the reload or restart that it should guard",
    breaks_handlers=True,
)


def check(view: PlayView) -> Iterator[Finding]:
    for notifier, apply, test in _faults(view) if view.order == "defined" else ():
        # A test whose failure is ignored guards nothing. It only gathers output.
        if test.ignores_errors:
            continue
        yield RULE.finding(
            f"`{test.title}` tests the config after `{apply.title}` has applied it",
            mention("tests", test),
            mention("applies", apply),
            mention("notifies both", notifier),
            help=f"define `{test.title}` above `{apply.title}`, so that a broken config stops it",
            subject=apply.source_name,
            misordered=(apply, test),
        )


def repairs(view: PlayView) -> Iterator[Edge]:
    return (Edge(test, apply, test, RULE.id) for _notifier, apply, test in _faults(view))


def _faults(view: PlayView) -> Iterator[tuple[Step, Handler, Handler]]:
    for sender in view.task_senders:
        handlers = sender.handlers()
        for index, test in enumerate(handlers):
            for program in (act.unit.name for act in acts_of(test) if act.verb == "test"):
                earlier = handlers[:index]
                tested = any(a.verb == "test" and a.unit.name == program for h in earlier for a in acts_of(h))
                if not tested and not any(_applies(each, program) for each in sender.table.with_chains([test])):
                    applying = (apply for apply in earlier if _applies(apply, program))
                    yield from ((sender.step, a, test) for a in applying if not view.may_run_in_order(sender, test, a))


def _applies(handler: Handler, program: str) -> bool:
    return any(act.verb in ("restart", "reload") and tests_service(program, act.unit.name) for act in acts_of(handler))


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    test, apply = handler_in(finding, "tests"), handler_in(finding, "applies")
    if test and apply:
        yield from move_up(view, test, apply)
