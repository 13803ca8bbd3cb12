import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.starts import has_started

ENABLED = {"name": "app", "state": "started", "enabled": True}


@pytest.mark.parametrize(
    ("args", "result", "started"),
    [
        (ENABLED, {"status": {"ActiveState": "inactive"}}, True),
        (ENABLED, {"status": {"ActiveState": "active"}}, False),
        (ENABLED, {"status": {"ActiveState": "activating"}}, False),
        (ENABLED, {"status": {"started": {"changed": True}}}, True),
        (ENABLED, {"status": {"started": {"changed": False}, "enabled": {"changed": True}}}, False),
        (ENABLED, {}, False),
        (ENABLED | {"state": "restarted"}, {"status": {"ActiveState": "active"}}, True),
        (ENABLED | {"state": "reloaded"}, {"status": {"ActiveState": "active"}}, False),
        ({"name": "app", "enabled": True}, {"status": {"ActiveState": "inactive"}}, False),
        ({"name": "app", "state": "started"}, {}, True),
        ({"name": "app", "state": "started"}, {"censored": "hidden"}, False),
    ],
)
def test_a_change_is_not_always_a_start(args, result, started):
    assert has_started(args, {"changed": True, **result}, has_changed_when=False) is started


def test_changed_when_is_no_evidence():
    assert not has_started({"name": "app", "state": "started"}, {"changed": True}, has_changed_when=True)
