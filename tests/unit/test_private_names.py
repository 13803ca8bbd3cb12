"""Core's private names are used only in the adapter, and each is in the table that a run checks."""

import ast

from harness import ROOT

PACKAGE = ROOT / "plugins" / "plugin_utils"
# Only some releases have these, and the code looks before it uses one.
OPTIONAL = {"_ciphertext", "_init_callback_methods", "_invoke_lookup", "_is_lockstep", "_process_rpc_queue"}
OPTIONAL |= {"_secret_masker", "_stdout_callback", "_host", "_task", "_result", "_return_data"}
# What core documents for the authors of plugins, and Python for everyone.
PUBLIC = {"_fields", "_display", "_asdict", "_replace", "_exit"}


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


def test_every_private_name_is_checked():
    table = (PACKAGE / "_ansible" / "private_names.py").read_text().replace('"', " ").split()
    used = foreign_names(PACKAGE / "_ansible")
    assert "_uuid" in used
    assert used - set(table) - OPTIONAL == set()


def test_only_the_adapter_uses_private_names():
    others = [folder for folder in PACKAGE.glob("_[a-z]*") if folder.name != "_ansible"]
    assert {folder.name: names for folder in others if (names := foreign_names(folder))} == {}
