"""The command's own copy of the collection, importable below this module.

`ansible_collections.belfry` is left to Ansible, which may find another copy there.
"""

from pathlib import Path

_FOLDER = Path(__file__).resolve().parents[1]
# In a checkout the collection is the repository's root. The wheel installs it beside this package.
_IN_CHECKOUT = (_FOLDER.parent / "galaxy.yml").is_file() and (_FOLDER.parent / "src") == _FOLDER
__path__ = [str(_FOLDER.parent if _IN_CHECKOUT else _FOLDER / "ansible_collections" / "belfry" / "handlers")]
