"""What the rules say about the order of a running play's handlers. A flush that we reorder follows it."""

from .._features.rolling.declared import may_roll
from .._model.ordering import Edge
from .._model.play import RunningPlay
from .._model.records import Handler, Step
from .existing_order import existing_order
from .review import Review
from .rules import order_cycle, restart_before_daemon_reload, stop_after_start, validate_after_apply

_REPAIRS = (
    stop_after_start.repairs,
    restart_before_daemon_reload.repairs,
    validate_after_apply.repairs,
    existing_order,
)


class RunOrderRules:
    def __init__(self, review: Review, play: RunningPlay) -> None:
        self._review, self._play = review, play

    def edges(self, notifiers: list[Step]) -> tuple[list[Edge], list[Edge]]:
        table = self._play.table
        view = self._review.checker.view(self._play.excerpt(notifiers), table=table)
        repairs = [
            edge
            for repair in _REPAIRS
            for edge in repair(view)
            if edge.why not in view.options.ignore + edge.first.declared.ignore + edge.then.declared.ignore
        ]
        if any(map(may_roll, table.handlers)):
            from .._features.rolling.units import sequence_edges

            repairs += sequence_edges(table)
        return self._review.view.declared_order[0], repairs

    def check_flush(self, handlers: list[Handler]) -> None:
        for finding in stop_after_start.in_flush(self._play.table, handlers):
            self._review.report(finding)

    def report_loop(self, loop: list[Handler]) -> bool:
        return self._review.report(order_cycle.notification_loop(loop))
