# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: demo
short_description: Show the collection at work on scratch files
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.demo) playbook. It needs no root, and removes its files.
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Take the tour
  belfry.handlers.demo:
"""
