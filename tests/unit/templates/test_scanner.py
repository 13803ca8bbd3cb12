"""What a template reads."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.scanner import reads_in
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.secrets import is_secret, split_reads


@pytest.mark.parametrize(
    ("template", "paths", "lookups"),
    [
        ("{{ a.b['c'] }} {{ d[e].f }}", {"a.b.c", "d.{e}.f", "e"}, ""),
        ("{{ r is changed or s is not failed }}", {"r.changed", "s.failed"}, ""),
        ("{{ (a | default(b)).c }} {{ d.get('e') }} {{ f.items() }}", {"a.c", "b.c", "d.e", "f"}, ""),
        ("{% for x in xs %}{{ x.y }}{% endfor %}{% set z = z + 1 %}", {"xs", "z"}, ""),
        ("{{ vars['a'] }} {{ lookup('vars', 'b') }} {{ query('dict', c) }}", {"a", "b", "c"}, ""),
        ("{{ lookup('ansible.builtin.env', a) }} {{ q('vars', b) }}", {"a", "b"}, "env vars"),
    ],
)
def test_reads(template, paths, lookups):
    found = reads_in(template)
    assert ({".".join(path) for path in found.paths}, found.lookups) == (paths, set(lookups.split()))


def test_what_only_a_secret_is_made_from():
    arguments = {"url": "{{ server }}", "password": "{{ server }}{{ words[stage] }}{{ lookup('file', 'x') }}"}
    everything, secret = split_reads(arguments)
    assert (everything.names, secret.names, secret.lookups) == ({"server", "words", "stage"}, {"words"}, {"file"})


def test_secret_names():
    secrets = ["password", "db_pass", "login_password", "rootpassword", "api_key", "vault_token", "secrets"]
    assert [
        name for name in [*secrets, "bypass", "token_service", "keyboard", "passenger"] if is_secret(name)
    ] == secrets
