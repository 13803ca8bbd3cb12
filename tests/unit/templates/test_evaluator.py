"""What templates can give, and which names are slips for each other."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.near_misses import is_near_miss
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.evaluator import ANYTHING, possible_items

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


@pytest.mark.parametrize(
    "name", ["Restart nginx", "restart_nginx", "restart  nginx", "restart ngnix", "restart ngin", "restrat nginx"]
)
def test_near_misses(name):
    assert is_near_miss(name, "restart nginx")


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("reload nginx", "restart nginx"),
        ("start nginx", "restart nginx"),
        ("restart php7", "restart php8"),
        ("restart ftp", "restart ntp"),
        ("restart php-fpm", "restart php"),
        ("restart apache", "restart app"),
        ("", ""),
    ],
)
def test_other_names(name, other):
    assert not is_near_miss(name, other)
