"""What `check` has judged, and what it could not. Each place counts once, however often its role is loaded."""

from dataclasses import dataclass, field

from .._model.records import Gap, Notify, Outline, Place, Step
from .._model.resolver import HandlerTable
from .._model.templates import is_template

_BLIND = ("dynamic_includes", "templated_notifies", "notifies_after_dynamic_includes", "templated_handler_names")


@dataclass
class Coverage:
    plays: int = 0
    handlers: set[Place] = field(default_factory=set)
    notifying_tasks: set[Place] = field(default_factory=set)
    blind: dict[str, set[Place]] = field(default_factory=lambda: {kind: set() for kind in _BLIND})
    gaps: dict[tuple[str, Place], Gap] = field(default_factory=dict)
    _has_read_a_task: bool = False

    def add(self, outline: Outline) -> None:
        handlers = outline.handlers
        table = HandlerTable(outline.handler_blocks)
        self.plays += bool(outline.uid) and not outline.is_fragment
        self.gaps |= {(gap.name, gap.place): gap._replace(step=None) for gap in outline.gaps}
        self.handlers.update(handler.place for handler in handlers)
        self.notifying_tasks.update(step.place for step in outline.tasks if step.notify)
        self.blind["templated_handler_names"].update(each.place for each in handlers if each.naming == "unknown")
        self._has_read_a_task |= bool(handlers) or not all(step.includes for step in outline.tasks)
        for step in (*outline.tasks, *(part for handler in handlers for part in handler.parts)):
            if step.opaque:
                self.blind["dynamic_includes"].add(step.place)
            if not all(_is_known(entry, table) for entry in step.notify):
                self.blind["templated_notifies"].add(step.place)
            if step.behind_opaque and not _is_answered(step, table):
                self.blind["notifies_after_dynamic_includes"].add(step.place)

    @property
    def is_empty(self) -> bool:
        return not self._has_read_a_task and (not self.plays or bool(self.gaps))

    @property
    def is_whole(self) -> bool:
        return not self.gaps and not any(self.blind.values())


def _is_known(entry: Notify, table: HandlerTable) -> bool:
    if entry.choices is None:
        return entry.literal
    return all(not is_template(each.name) and (each.is_sure or table.resolve(each.name)) for each in entry.choices)


def _is_answered(step: Step, table: HandlerTable) -> bool:
    return all(table.resolve(name) for entry in step.notify for name in entry.names)
