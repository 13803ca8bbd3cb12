"""Variables filled in without rendering, and what a step then seems to do."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.spelling import meant_by
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.traits import traits_of
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.values import UNKNOWN, filled, loop_items

VALUES = {"unit": "app", "folder": "/etc/{{ unit }}", "app": {"port": 80}, "loop": "{{ loop }}", "sealed": object()}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ folder }}/{{ app.port }}/{{ app['port'] }}", "/etc/app/80/80"),
        ("{{ unit ~ '.service' }}", "app.service"),
        ("{{ unit | default('other') }}", "app"),
        ("{{ lookup('env', 'APP') | default(folder, true) }}", "/etc/app"),
        ("{{ app }}", {"port": 80}),
        ("{{ folder }}/{{ host }}", "/etc/app/{{ host }}"),
        ("{{ unit | upper }}", "{{ unit | upper }}"),
        ("{{ lookup('pipe', unit) }}", "{{ lookup('pipe', unit) }}"),
        ("{{ loop }}", "{{ loop }}"),
        ("/{{ sealed }}", "/{{ sealed }}"),
        ("{{ unit. }}{{ }}", "{{ unit. }}{{ }}"),
    ],
)
def test_filled(template, expected):
    assert filled(template, VALUES) == expected


@pytest.mark.parametrize(
    ("loop", "lookup", "expected"),
    [
        (["{{ unit }}", ["db"]], "items", ["app", "db"]),
        ([["db"]], None, [["db"]]),
        ("{{ app }}", "dict", [{"key": "port", "value": 80}]),
        (["*.conf"], "fileglob", [UNKNOWN]),
        ("{{ hosts }}", None, [UNKNOWN]),
    ],
)
def test_loop_items(loop, lookup, expected):
    assert loop_items(loop, lookup, VALUES) == expected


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


@pytest.mark.parametrize(
    ("name", "known", "is_slip"),
    [
        *((name, "app_service", True) for name in ("app_serivce", "app_servce", "app_sarvice", "service_app")),
        ("app__service", "app_service", True),
        ("app_services", "app_service", False),
        ("node_a", "node_b", False),
        ("disk1", "disk2", False),
        ("db_host", "db_port", False),
        ("rule_1_2", "rule_2_1", False),
    ],
)
def test_slips(name, known, is_slip):
    assert meant_by(name, [known]) == (known if is_slip else None)
