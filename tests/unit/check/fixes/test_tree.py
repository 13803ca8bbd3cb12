"""Which files a fix may touch, and how one is replaced."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.fixes.source import CannotFixError
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.fixes.tree import Tree


@pytest.mark.parametrize(
    ("file", "sign", "why"),
    [
        ("other/a.yml", "other/a.yml", "outside"),
        ("tree/roles/a/handlers/main.yml", "tree/roles/a/meta/.galaxy_install_info", "installed"),
        ("tree/vendor/a/b/roles/c/a.yml", "tree/vendor/a/b/MANIFEST.json", "installed"),
        ("tree/collections/ansible_collections/a/b/a.yml", "tree/a.yml", "installed"),
        ("tree/.ansible/roles/a/a.yml", "tree/a.yml", "installed"),
        ("tree/roles/a/a.yml", "tree/roles/a/.git", "another repository"),
    ],
)
def test_what_is_not_the_projects_own_is_refused(tmp_path, file, sign, why):
    for each in ("tree/.git", sign):
        (tmp_path / each).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / each).touch()
    tree = Tree([str(tmp_path / "tree")])
    tree.require_writable(str(tmp_path / "tree/roles/own/handlers/main.yml"))
    with pytest.raises(CannotFixError, match=why):
        tree.require_writable(str(tmp_path / file))


def test_a_file_keeps_its_mode_and_is_not_replaced_after_another_has_changed_it(tmp_path):
    file, tree = tmp_path / "a.yml", Tree([str(tmp_path)])
    file.write_text("old")
    file.chmod(0o640)
    assert tree.original(str(file)) == "old"
    tree.write(str(file), "new")
    assert (file.read_text(), file.stat().st_mode & 0o777, [*tmp_path.iterdir()]) == ("new", 0o640, [file])
    with pytest.raises(OSError, match="changed since"):
        tree.write(str(file), "newer")
    assert file.read_text() == "new"
