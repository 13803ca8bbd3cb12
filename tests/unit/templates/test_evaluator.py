"""What a template gives, worked out without rendering it."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.evaluator import (
    ANYTHING,
    UNKNOWN,
    filled,
    loop_items,
    possible_items,
)

VARIABLES = {
    "name": ["app"],
    "either": ["a", "b"],
    "handlers": [["stop {{ name }}", "start {{ name }}"]],
    "by_init": [{"systemd": "reload", "openrc": ["stop", "start"]}],
    "item": [{"notify": "one"}, {}],
    "itself": ["{{ itself }}"],
    "many": list("abcdefghijklmnopqrstuvwxyz"),
}


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("restart {{ name }}", ["restart app"]),
        ("restart {{ either | upper }}", ["restart A", "restart B"]),
        ("restart {{ unset }}", ["restart *"]),
        ("{{ handlers + ['check ' ~ name] }}", ["stop app", "start app", "check app"]),
        ("{{ 'a' if unset else omit }}", ["a", None]),
        ("{{ unset | ternary('a', []) }}", ["a"]),
        ("{% if unset %}a{% elif name %}b{% else %}c{% endif %}", ["a", "b", "c"]),
        ("{{ by_init[unset] }}", ["reload", "stop", "start"]),
        ("{{ by_init.systemd }}", ["reload"]),
        ("{{ item.notify | default(omit) }}", ["one", None]),
        ("{{ name | default('never') }}", ["app"]),
        ("{{ unset | d('fallback') }}", ["*", "fallback"]),
        ("{{ lookup('first_found', {'files': [name ~ '.yml', 'x.yml'], 'paths': 'os'}) }}", ["os/app.yml", "os/x.yml"]),
        ("{{ query('first_found', files=[unset ~ '.yml']) }}", ["*.yml"]),
        ("{{ lookup('pipe', 'date') }}", ["*"]),
        ("{{ name | regex_replace('a', 'b') }}", ["*"]),
        ("{{ itself }}", ["*"]),
        ("{{ many }}{{ many }}", ["*"]),
        ("{{ name", ["*"]),
    ],
)
def test_possible_items(template, values):
    assert [each and each.replace(ANYTHING, "*") for each in possible_items(template, VARIABLES.get)] == values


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


def test_filling_ends_where_each_variable_names_the_next_many_times():
    values = {f"v{n}": f"{{{{ v{n + 1} }}}}" * 30 for n in range(8)}
    assert filled("{{ v0 }}", values) == "{{ v0 }}"
