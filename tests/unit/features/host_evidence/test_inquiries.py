"""Which steps are probed, and that an answer which knows nothing changes nothing."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.host_evidence.inquiries import (
    Reply,
    RestartInquiry,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.probes import Route


class SilentHost:
    route, has_followers = Route(), False

    def __init__(self, action, args):
        self.action, self.args, self.acted, self.asked = action, args, [], []

    def act(self, **other_arguments):
        self.acted.append(other_arguments)
        return {"changed": True}

    def ask(self, **arguments):
        self.asked.append((arguments["scope"], *arguments["units"]))
        return Reply()

    def variable(self, _name):
        return None

    def report(self, probe):
        assert not (probe.was_loaded or probe.death or probe.is_verified)


@pytest.mark.parametrize(
    ("action", "args", "asked"),
    [
        ("service", {"name": "app", "state": "restarted"}, [("system", "app")] * 2),
        ("systemd", {"name": "app", "state": "reloaded", "scope": "user"}, [("user", "app")] * 2),
        ("command", {"argv": ["/usr/bin/systemctl", "restart", "a", "b"]}, [("system", "a", "b")] * 2),
        ("shell", {"_raw_params": "nginx -t && systemctl reload nginx"}, [("system", "nginx")]),
        ("service", {"name": "app", "state": "restarted", "use": "sysvinit"}, []),
        ("command", {"_raw_params": "./systemctl restart app"}, []),
        ("command", {"_raw_params": "/opt/bin/systemctl restart app"}, []),
        ("command", {"_raw_params": "systemctl try-restart app"}, []),
        ("command", {"_raw_params": "nginx -s reload"}, []),
        ("raw", {"_raw_params": "systemctl restart app"}, []),
    ],
)
def test_only_systemd_is_asked_and_silence_changes_nothing(action, args, asked):
    worker = SilentHost(action, args)
    assert RestartInquiry(str, ("/etc/app.conf",), is_ours=True, is_secret=False)(worker) == {"changed": True}
    assert (worker.acted, worker.asked) == ([{}], asked)
