"""Says why a `belfry_scope` cannot be used."""


def misplaced_scope(name: str, where: str, scope: str) -> str:
    return (
        f"`belfry_scope` is `{name}` {where}, but the ledger would use the scope `{scope}`. It reads the variable only"
        " from -e, the inventory, and unencrypted group_vars or host_vars beside the inventory. Move it to one of"
        " those. No task has run."
    )
