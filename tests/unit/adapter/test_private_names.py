"""Core's private names are used only in the adapter, and each is in the table that a run checks."""

import ast
import re
from pathlib import Path

import ansible
from ansible.playbook.role import Role
from ansible_collections.belfry.handlers.plugins.plugin_utils._ansible import private_names
from harness import ROOT

PACKAGE = ROOT / "plugins" / "plugin_utils"
# Only some releases have these, and the code looks before it uses one.
OPTIONAL = {"_ciphertext", "_init_callback_methods", "_invoke_lookup", "_is_lockstep", "_process_rpc_queue"}
OPTIONAL |= {"_secret_masker", "_stdout_callback", "_host", "_task", "_result", "_return_data"}
# What core documents for the authors of plugins, and Python for everyone.
PUBLIC = {"_fields", "_display", "_asdict", "_replace", "_exit", "_getframe"}


def foreign_names(folder):
    """The private attributes that the folder's code reads and its own classes do not define."""
    nodes = [node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    on_self = [node for node in attributes if getattr(node.value, "id", "") in ("self", "cls")]
    ours = {node.attr for node in on_self if isinstance(node.ctx, ast.Store)}
    ours |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    ours |= {node.target.id for node in nodes if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)}
    names = {node.attr for node in attributes} - ours
    if folder.name == "_ansible":
        # Here another object's name may equal one of our own.
        names |= {node.attr for node in set(attributes) - set(on_self)}
    lookups = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("attr")]
    names |= {node.args[1].value for node in lookups if isinstance(node.args[1], ast.Constant)}
    return {name for name in names if name.startswith("_") and not name.startswith("__")} - PUBLIC


def checked_names():
    tables = (table for name, table in vars(private_names).items() if name.startswith("TO_"))
    return {name for table in tables for names in table.values() for name in names.split()}


def test_the_scan_finds_each_way_of_using_a_private_name(tmp_path):
    (tmp_path / "sample.py").write_text(
        "class Ours(Theirs):\n"
        "    def _method(self, task):\n"
        "        self._own = task._read, self._inherited, getattr(task, '_looked_up'), self._method, self._own\n"
    )
    assert foreign_names(tmp_path) == {"_read", "_inherited", "_looked_up"}


def test_every_private_name_is_checked():
    assert foreign_names(PACKAGE / "_ansible") - checked_names() - OPTIONAL == set()


def test_the_installed_core_has_every_checked_name():
    core = Path(ansible.__file__).parent
    files = (path for path in core.rglob("*.py") if not path.relative_to(core).parts[0].startswith("module"))
    words = {word for path in files for word in re.findall(r"\w+", path.read_text("utf-8"))}
    # Core makes a keyword's private name at run time, by putting `_` before the keyword.
    keywords = {f"_{name}" for name in private_names.Handler.fattributes | private_names.Block.fattributes}
    assert checked_names() - words - keywords == set()


def test_a_name_that_core_has_dropped_is_reported(monkeypatch):
    assert private_names.lacking_to_check() is None
    monkeypatch.delattr(Role, "_load_role_yaml")
    assert "lacks Role._load_role_yaml;" in private_names.lacking_to_check()


def test_only_the_adapter_uses_private_names():
    others = [folder for folder in PACKAGE.glob("_[a-z]*") if folder.name != "_ansible"]
    assert {folder.name: names for folder in others if (names := foreign_names(folder))} == {}
