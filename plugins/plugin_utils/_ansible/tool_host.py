"""The lookup that gives our own playbooks a host to run on."""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from .environment import argument


class ToolHost(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[str]:
        limit = argument("subset")
        if {"always", "tagged"} & set(argument("skip_tags") or ()) or argument("start_at_task"):
            raise AnsibleError(
                "--skip-tags and --start-at-task would skip this tool itself; `check` takes belfry_skip_tags"
            )
        if limit and limit != "localhost" and not variables.get("groups", {}).get("all"):
            raise AnsibleError("--limit leaves this tool no host to run on; give an inventory, or drop the limit")
        return ["all,localhost" if limit else "localhost"]
