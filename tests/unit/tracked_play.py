"""A tracker with a small play, and the calls that a run would make."""

from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import Outcome
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Result
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.tracker import Tracker
from unit.builders import handler, step


class Play:
    def __init__(self, *handlers, **options):
        self.table = HandlerTable([handlers])
        self.events = []
        self.tracker = Tracker(lambda: self.table, self.events.append, **options)

    def run(self, task, status="ok", host="web", changed=True, **fields):
        notify = tuple(entry.text for entry in task.notify)
        self.tracker.step_started(host, task)
        self.tracker.step_finished(host, task, Result(status, changed and status == "ok", notify, **fields))

    def loop(self, task, *items, status="ok"):
        self.tracker.step_started("web", task)
        for item in items:
            self.tracker.item_finished("web", task, item)
        self.tracker.step_finished("web", task, Result(status, any(item.changed for item in items)))

    def flush(self, *handlers, at=None, hosts=("web",)):
        self.tracker.flush_reached(at)
        for host in hosts:
            self.tracker.handler_armed(host)
        for each in handlers:
            self.run(each, host=hosts[0])

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def close(self, **how):
        self.tracker.close(**how)
        return [(each.host, each.handler.name, each.status, each.reason) for each in self.of(Outcome)]

    @property
    def last(self):
        return self.of(Outcome)[-1]


RELOAD, RESTART = handler("reload", listen=("config",)), handler("restart", listen=("config",))
WRITE, BOTH, OTHER = step("write", "restart"), step("write both", "config"), step("other")
RAN = ("web", "restart", "ran", None)


def notifiers(outcome):
    return [notification.step for notification in outcome.notifications]
