"""What a step seems to do, once its variables are filled in."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.traits import traits_of

VALUES = {"unit": "app", "folder": "/etc/{{ unit }}", "app": {"port": 80}, "loop": "{{ loop }}", "sealed": object()}


@pytest.mark.parametrize(
    ("action", "args", "needs_root"),
    [
        ("service", {"name": "app", "state": "reloaded"}, True),
        ("systemd", {"daemon_reload": True}, True),
        ("command", {"cmd": "systemctl restart app"}, True),
        ("command", {"cmd": "/usr/sbin/update-grub"}, True),
        ("apt", {"update_cache": True}, True),
        ("copy", {"dest": "{{ folder }}/app.conf"}, True),
        ("systemd", {"name": "app", "state": "restarted", "scope": "{{ scope }}"}, False),
        ("command", {"cmd": "systemctl --user restart app"}, False),
        ("shell", {"cmd": "sudo systemctl restart app"}, False),
        ("command", {"cmd": "docker restart app"}, False),
        ("win_service", {"name": "app", "state": "restarted"}, False),
        ("pip", {"name": "app"}, False),
    ],
)
def test_what_needs_root(action, args, needs_root):
    assert traits_of(action, args, VALUES).needs_root == needs_root
