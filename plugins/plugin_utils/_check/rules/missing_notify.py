"""The `missing-notify` rule."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import dirname

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._model.traits import Write
from ..rule import Rule
from ..view import PlayView, likely_acts_of

RULE = Rule("missing-notify", "note", "A task writes beside a sibling that notifies, and does not")

# Folders whose files have nothing to do with each other.
_SHARED = re.compile(
    r"|/|~|\.|/(etc|opt|srv|root|home|mnt|boot|run|var|usr|usr/local)|(/var)?/tmp(/.*)?|/home/[^/]+|.*/(s?bin|lib|lib64)"
    r"|(/usr)?(/local)?/(etc|share|src|libexec)|/var/(log|run|cache|spool|www|backups)|.*/systemd(/system|/user)?"
    r"|/etc/(default|sysconfig|conf\.d|init|init\.d|rc\.d|cron\.\w+|logrotate\.d|sudoers\.d|profile\.d|pam\.d|security)"
    r"|/etc/(ssl|pki/tls)(/certs|/private)?|\{\{[^/]*(home|HOME|tmp|temp|bin)[^/]*\}\}"
)
_NOT_READ = re.compile(
    r"(readme[^/]*|makefile|/\.git\w*|\.(md|bak|backup|orig|old|example|sample|dist|log|lock|pid|sh))$", re.IGNORECASE
)


def check(view: PlayView) -> Iterator[Finding]:
    siblings: dict[object, list[tuple[Step, Handler]]] = defaultdict(list)
    for sender in () if view.outline.partial else view.task_senders:
        step = sender.step
        for handler in sender.handlers()[-1:] if step.traits.writes and not step.effects.never_changes else ():
            for key in {key for write in step.traits.writes for key in _location_keys(step, write)}:
                siblings[key].append((step, handler))
    for position, step in enumerate(view.outline.tasks if siblings else ()):
        # A `register` or `changed_when: false` suggests that the author left the `notify` out on purpose.
        if step.notify or step.registers or step.traits.misplaced or step.traits.is_silenced or not step.runs:
            continue
        writes = (each for each in step.traits.writes if _may_be_config(each))
        keys = (key for write in writes for key in (*_location_keys(step, write), *_parent_folder_keys(step, write)))
        found = (pair for key in keys for pair in siblings.get(key, ()))
        if (pair := next(found, None)) and not _is_applied(pair[1], view.outline.tasks[position + 1 :]):
            sibling, handler = pair
            yield RULE.finding(
                f"`{step.title}` writes beside `{sibling.title}`, but does not notify `{sibling.notify[-1].text}`",
                mention("no notify", step),
                mention("notifies", sibling),
                mention("handler", handler),
                help="if the service reads this file, notify the handler here too",
            )


def _may_be_config(write: Write) -> bool:
    is_script = write.is_executable and not write.unit and not re.search(r"\.\w+$", write.path)
    return write.kind == "file" and not is_script and not _NOT_READ.search(write.path)


def _location_keys(step: Step, write: Write) -> Iterator[tuple[object, ...]]:
    """Keys that two tasks of one role share if they write the same file, the same unit or into the same folder."""
    home = step.role.path if step.role else None, step.traits.delegate
    if write.kind == "file" and "{{item" not in write.path:
        yield home, write.path
    if write.unit:
        yield home, write.unit
    if write.kind == "file" and not _SHARED.fullmatch(folder := dirname(write.path)):
        yield home, folder


def _parent_folder_keys(step: Step, write: Write) -> Iterator[tuple[object, ...]]:
    """For a file in a folder of certificates, the key of the parent folder, where the config that uses it is."""
    above, _slash, name = dirname(write.path).rpartition("/")
    if name in ("ssl", "tls", "certs", "pki", "keys"):
        yield (step.role.path if step.role else None, step.traits.delegate), above


def _is_applied(handler: Handler, later: list[Step]) -> bool:
    """Whether a later task restarts the service in any case."""
    units = {act.unit for act in likely_acts_of(handler)}
    acts = (act for step in later if not step.gates for act in step.traits.acts)
    return any(act.verb in ("restart", "reload") and act.unit in units for act in acts)
