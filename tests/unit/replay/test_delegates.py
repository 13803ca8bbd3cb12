"""The hosts that a `delegate_to` may mean always include the one that it does mean."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.delegates import possible_delegates

POOL = [f"node{number}" for number in range(1, 10)]
EVERYONE = ["web-a", "lb-a", "db", *POOL]
VARIABLES = {
    "groups": {"all": EVERYONE, "pool": POOL},
    "inventory_hostname": "web-a",
    "chosen": "pool",
    "shouted": "DB",
    "listed": "db,lb-a",
    "by_name": {"db": 1},
    "settings": {"primary": "db", "other": "lb-a"},
    "indirect": "{{ settings.primary }}",
}


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["{{ groups['pool'] | last }}"], POOL),
        (["{{ groups[chosen][8] }}"], POOL),
        (["{{ groups.pool[0] if flag else 'db' }}"], [*POOL, "db"]),
        (["{{ item }}", "db", "{{ settings.other }}"], ["db", "lb-a"]),
        (["{{ item.key }}", "{{ by_name | dict2items }}"], ["db"]),
        (["{{ indirect | trim }}"], ["db"]),
        (["{{ shouted | lower }}"], ["db"]),
        (["{{ listed.split(',') | first }}"], ["db", "lb-a"]),
        (["{{ inventory_hostname | replace('web', 'lb') }}"], ["web-a", "lb-a"]),
        (["node{{ 4 + 5 }}"], POOL),
        (["{{ not_registered_yet.stdout }}"], EVERYONE),
        (["{{ hostvars[inventory_hostname].balancer }}"], EVERYONE),
        (["{{ lookup('file', 'db') }}"], EVERYONE),
        (["{{ groups | dict2items | last | default('db') }}"], EVERYONE),
    ],
)
def test_possible_delegates(sources, expected):
    assert possible_delegates(sources, VARIABLES) == set(expected)
