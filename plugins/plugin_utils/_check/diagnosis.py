"""Explains a notify that matches no handler: which handler was probably meant, and why it does not match."""

import re
from collections import defaultdict
from collections.abc import Callable
from weakref import WeakKeyDictionary

from .._model.findings import Mention, mention
from .._model.near_misses import closest, is_near_miss
from .._model.notifications import source_text
from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable, spellings
from .._model.templates import could_render_as, is_template
from .view import PlayView, home_of

Diagnosis = tuple[list[Mention], str]
_MOST_COMPARED = 200
_MOST_ALIKE = 30


class _Names:
    """The names and topics of a play's handlers, indexed by word so that similar ones are found quickly."""

    def __init__(self, table: HandlerTable) -> None:
        known = {text: h for h in table.handlers for text in (*(spellings(h, h.name) if h.name else ()), *h.listen)}
        self.known = {text: h for text, h in known.items() if not (is_template(text) or table.secret_owner(text))}
        self.enclosing = [handler for handler in table.by_precedence if handler.wrappers or handler.steps]
        self.templated = [h for h in table.by_precedence if any(map(is_template, (h.source_name, *h.listen)))]
        self._by_word = defaultdict(list)
        for text in self.known:
            for word in _words(text):
                self._by_word[word].append(text)

    def resembling(self, name: str) -> dict[str, Handler]:
        """The names worth comparing with `name`: all of them, or in a large play those that share its rarest words."""
        if len(self.known) <= _MOST_COMPARED:
            return self.known
        groups = sorted((self._by_word.get(word, []) for word in _words(name)), key=len)
        texts = [text for group in groups for text in group[:_MOST_ALIKE]][:_MOST_ALIKE]
        return {text: self.known[text] for text in texts}


_names: WeakKeyDictionary[HandlerTable, _Names] = WeakKeyDictionary()
_tables: WeakKeyDictionary[Outline, HandlerTable] = WeakKeyDictionary()


def _words(text: str) -> list[str]:
    """The words of a name and each pair of neighbours, since a pair can be rare where both its words are common."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return list(dict.fromkeys(["".join(words), *words, *map(" ".join, zip(words, words[1:], strict=False))]))


def _names_of(table: HandlerTable) -> _Names:
    if table not in _names:
        _names[table] = _Names(table)
    return _names[table]


def _table_of(outline: Outline) -> HandlerTable:
    if outline not in _tables:
        _tables[outline] = HandlerTable(outline.handler_blocks)
    return _tables[outline]


def is_meant_for_a_known_handler(table: HandlerTable, name: str) -> bool:
    names = _names_of(table)
    is_enclosed = any(_out_of_reach(handler, name) for handler in names.enclosing)
    return is_enclosed or bool(table.resolve(name)) or any(is_near_miss(name, each) for each in names.resembling(name))


def is_typo_despite_gaps(view: PlayView, step: Step, name: str) -> bool:
    """Whether the name is likelier a slip for a handler that is there than the name of one that could not be read."""
    if view.table.resolve(name):
        return False
    unread = {word for gap in view.outline.gaps if gap.kind == "role" for word in _words(gap.name)}
    if not unread.isdisjoint(_words(name)):
        return False
    for text, handler in _names_of(view.table).resembling(name).items():
        is_own = home_of(step) == home_of(handler)
        # Roles by other authors differ in just these ways: `Restart sshd` and `restart ssh`.
        is_variant = len({re.sub(r"(?<=\w)[ds]\b|[\W_]", "", each.casefold()) for each in (name, text)}) == 1
        if is_near_miss(name, text) and (is_own or not is_variant):
            return True
    return False


def template_cause(table: HandlerTable, fits: Callable[[str], bool]) -> Diagnosis | None:
    for handler in _names_of(table).templated:
        if any(is_template(topic) and fits(topic) for topic in handler.listen):
            return [mention("listener", handler)], "`listen` is never templated; listen to a literal topic"
        if handler.naming == "undefined" and fits(handler.source_name):
            return [mention("handler", handler)], "a handler's name cannot use a host variable; use a `listen` topic"
    return None


def diagnose(view: PlayView, step: Step, name: str) -> Diagnosis:
    if not name:
        return [], "give an empty list, `[]`, to notify nothing"
    table = view.table
    for match in table.resolve(name):
        advice = "a later `include_role` loads this handler; notify it after that, or use `import_role`"
        return [mention("loaded later", match.handler)], advice
    for handler in _names_of(table).enclosing:
        if found := _out_of_reach(handler, name):
            return found
    known = _names_of(table).resembling(name)
    if found := _near_miss(known, name) or template_cause(table, lambda text: could_render_as(text, name)):
        return found
    for other in view.others:
        for match in _table_of(other).resolve(name) if other.uid != view.outline.uid else ():
            advice = (
                f"it is defined in the play `{other.name}`, and a play has only its own handlers; define it here too"
            )
            return [mention("another play", match.handler)], advice
    for handler in _names_of(table).templated:
        if handler.naming == "rendered" and source_text(step, name) == handler.source_name:
            rendered = "" if handler.no_log else f", as `{handler.name}`"
            advice = f"the handler's name is rendered without host variables{rendered}; use a `listen` topic"
            return [mention("handler", handler)], advice
    if close := closest(name, known):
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
