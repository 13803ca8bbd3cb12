from dataclasses import replace

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.timing.prediction import (
    DryItem,
    predicted_notifications,
)
from unit.builders import step

CHANGES, STAYS = DryItem(True, ["stop a"]), DryItem(False, ["stop b"])


@pytest.mark.parametrize(
    ("items", "changed_only", "names"),
    [
        ([STAYS], False, ()),
        ([CHANGES, STAYS, CHANGES], False, ("stop a", "stop b")),
        ([CHANGES, STAYS], True, ("stop a",)),
        # A failed dry run gives no names, so those that are written out count.
        ([DryItem(True, [])], False, ("stop",)),
    ],
)
def test_what_a_task_will_notify(items, changed_only, names):
    task = step("upgrade", "stop")
    task.declared = replace(task.declared, changed_items_only=changed_only)
    assert predicted_notifications(task, items) == names
