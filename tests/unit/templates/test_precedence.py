"""Which source of a variable wins."""

from itertools import pairwise

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.precedence import by_precedence

STRONGEST_FIRST = ("extra", "loop", "role_parameters", "tasks", "role_vars", "play", "role_defaults")


@pytest.mark.parametrize(("strong", "weak"), list(pairwise(STRONGEST_FIRST)))
def test_the_stronger_source_wins(strong, weak):
    variables = by_precedence(**{weak: [{"port": 1, "user": "app"}], strong: [{"port": 2}, {"port": 3}]})
    assert variables == {"port": 2, "user": "app"}
