# GNU General Public License v3.0 or later (see COPYING)
from __future__ import annotations

DOCUMENTATION = r"""
name: tool_host
short_description: The host pattern of the collection's own playbooks
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - A play for C(localhost) passes in silence when C(--limit) or C(--skip-tags) leaves it nothing to do.
    This lookup gives a pattern that survives the limit, and fails where the task could not run.
  - It serves the collection's playbooks and is of no use elsewhere.
"""

EXAMPLES = r"""
- name: Work on the controller
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
"""

RETURN = r"""
_raw:
  description: A host pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._core.environment import argument


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[str]:
        limit = argument("subset")
        if {"always", "tagged"} & set(argument("skip_tags") or ()) or argument("start_at_task"):
            raise AnsibleError(
                "--skip-tags and --start-at-task would skip this tool itself; `check` takes belfry_skip_tags"
            )
        if limit and limit != "localhost" and not variables.get("groups", {}).get("all"):
            raise AnsibleError("--limit leaves this tool no host to run on; give an inventory, or drop the limit")
        return ["all,localhost" if limit else "localhost"]
