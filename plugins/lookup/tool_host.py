# GNU General Public License v3.0 or later (see COPYING)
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

from ..plugin_utils._ansible.tool_host import ToolHost


class LookupModule(ToolHost):
    pass
