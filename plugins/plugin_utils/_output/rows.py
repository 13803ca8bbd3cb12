"""The table of the recap and of `owed`: what happened, to which handler and host, why, and the next step."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .._model.reasons import Reason
from .._model.text import Line, columns, counted, host_list, listed
from .commands import Commands
from .plain import short_name
from .reasons import advice_of

# In the order in which they are shown.
_LABELS = {
    "lost": ("LOST", "error"),
    "would_lose": ("WOULD BE LOST", "error"),
    "failed": ("FAILED", "error"),
    "died": ("DIED", "error"),
    "unrecorded": ("NOT RECORDED", "error"),
    "unsettled": ("NOT SETTLED", "error"),
    "owed": ("OWED", "warning"),
    "expired": ("EXPIRED", "warning"),
    "in_doubt": ("IN DOUBT", "warning"),
    "held": ("HELD", "warning"),
    "would_run": ("would run", "changed"),
    "may_run": ("may run", "warning"),
    "would_hold": ("would hold", "warning"),
    "skipped": ("skipped", "skip"),
    "would_skip": ("would skip", "skip"),
    "started": ("started", "changed"),
    "ran": ("ran", "changed"),
    "delivered": ("delivered", "changed"),
    "settled": ("settled", "ok"),
    "task_failed": ("not notified", "warning"),
    "not_notified": ("not notified", "ok"),
}
TROUBLE = ("lost", "would_lose", "failed", "died", "unrecorded", "unsettled", "owed", "expired", "in_doubt", "held")
_MOST_TROUBLE, _MOST_LINES = 10, 18


class Story(NamedTuple):
    """Hosts with the same story share a line."""

    kind: str
    handler: str
    text: str
    # A reason is worded only when the ids of its line are known, since its command may name them.
    advice: str | Reason = ""
    playbook: str = ""


class Row(NamedTuple):
    story: Story
    host: str
    id: str = ""


_Stories = dict[Story, list[Row]]


def table(rows: Iterable[Row], in_full: bool, commands: Commands | None = None, apart: bool = False) -> list[Line]:
    """About one screen, unless it is `in_full`. With `apart`, each host has a line of its own."""
    stories: _Stories = defaultdict(list)
    for row in rows:
        stories[row.story].append(row)
    if not in_full and len(stories) > _MOST_LINES:
        stories = _merged(stories)
    ordered = sorted(stories, key=lambda story: list(_LABELS).index(story.kind))
    shown = ordered if in_full or apart else _most_pressing(ordered)
    groups = [
        (story, some) for story in shown for some in ([[row] for row in stories[story]] if apart else [stories[story]])
    ]
    cells = [
        (_LABELS[story.kind][0], short_name(story.handler), host_list([row.host for row in some], in_full), story.text)
        for story, some in groups
    ]
    advice = [_advice(story, _ids(some), commands or Commands()) for story, some in groups]
    lines = []
    for (story, some), text, step, following in zip(groups, columns(cells), advice, [*advice[1:], ""], strict=False):
        ids = f" [{listed(_ids(some), None if in_full else 3)}]" if _ids(some) else ""
        lines.append(Line(text + ids, _LABELS[story.kind][1]))
        lines += [Line(f"  to do: {step}")] if step and step != following else []
    if hidden := Counter(_LABELS[story.kind][0] for story in ordered if story not in shown):
        counts = ", ".join(f"{count} {label}" for label, count in hidden.items())
        lines.append(Line(f"... and more lines ({counts}); -v shows them all"))
    return lines


def all_fit(rows: Iterable[Row]) -> bool:
    """Whether the table is sure to have room for these rows of trouble."""
    return len({row.story for row in rows}) <= _MOST_TROUBLE


def _ids(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.id for row in rows if row.id))


def _advice(story: Story, ids: list[str], commands: Commands) -> str:
    if isinstance(story.advice, str):
        return story.advice
    return advice_of(story.advice, commands._replace(playbook=story.playbook), ids, story.handler)


def _most_pressing(ordered: list[Story]) -> list[Story]:
    trouble = [story for story in ordered if story.kind in TROUBLE][:_MOST_TROUBLE]
    uncut = [story for story in ordered if story.kind == "task_failed"]
    others = [story for story in ordered if story.kind not in (*TROUBLE, "task_failed")]
    return trouble + others[: max(0, _MOST_LINES - len(trouble) - len(uncut))] + uncut


def _merged(stories: _Stories) -> _Stories:
    """One line for each handler, status and next step, with the text that most hosts have."""
    groups: dict[Story, list[Story]] = defaultdict(list)
    for story in stories:
        groups[story._replace(text="")].append(story)
    merged = {}
    for group in groups.values():
        main = max(group, key=lambda story: len(stories[story]))
        others = f" (and {counted(len(group) - 1, 'other cause')})" if len(group) > 1 else ""
        merged[main._replace(text=main.text + others)] = [row for story in group for row in stories[story]]
    return _failed_tasks_joined(merged)


def _failed_tasks_joined(stories: _Stories) -> _Stories:
    """Puts the handlers of one failed task on one line, since these lines are shown however many there are."""
    joined = {story: rows for story, rows in stories.items() if story.kind != "task_failed"}
    alike: dict[tuple[str, frozenset[str]], list[Story]] = defaultdict(list)
    for story, rows in stories.items():
        if story not in joined:
            alike[story.text, frozenset(row.host for row in rows)].append(story)
    for some in alike.values():
        joined[some[0]._replace(handler=", ".join(short_name(story.handler) for story in some))] = stories[some[0]]
    return joined
