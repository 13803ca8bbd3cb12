"""Which names are typos for each other."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.near_misses import is_near_miss, meant_by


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


@pytest.mark.parametrize(
    ("name", "known", "is_typo"),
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
def test_meant_by(name, known, is_typo):
    assert meant_by(name, [known]) == (known if is_typo else None)
