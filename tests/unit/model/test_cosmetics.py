import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ansible.following.cosmetics import cosmetic_kinds


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("a\r\nb\r\n", "a\nb\n", ("line endings",)),
        ("a\nb", "a\nb\n", ("line endings",)),
        ("a \t\nb\n", "a\nb\n", ("trailing whitespace",)),
        ("a\n\nb\n", "a\nb\n", ("blank lines",)),
        ("a\nb\n\n", "a\nb\n", ("blank lines",)),
        ("a \r\n\r\nb\r\n", "a\nb\n", ("line endings", "trailing whitespace", "blank lines")),
        ("a\n b\n", "a\nb\n", ()),
        ("a  b\n", "a b\n", ()),
        ("a\nb\n", "ab\n", ()),
        ("", "\n", ()),
        ("a\n", "a\n", ()),
    ],
)
def test_kinds(before, after, kinds):
    assert cosmetic_kinds({"before": before, "after": after}) == kinds


@pytest.mark.parametrize("other", [{"before": {"mode": "0644"}, "after": {"mode": "0600"}}, {"src_binary": 1}, None])
def test_any_other_change_makes_it_real(other):
    assert cosmetic_kinds([{"before": "a \n", "after": "a\n"}, other]) == ()
