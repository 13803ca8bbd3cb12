# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: check
short_description: Check the handlers of playbooks and roles with no host contacted
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.check) playbook, where each option is the variable C(belfry_<option>).
  - It runs none of the playbook's tasks or lookups, and fails when a finding reaches C(fail_on).
  - Ansible runs a repository's plugins and scripts before this action starts. For code that you do not trust, use the
    C(belfry check) command, which runs none of it.
  - Paths are relative to the working directory.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  playbook:
    description: The playbooks, roles or folders to check. A playbook may be C(namespace.collection.playbook).
      By default, the working directory.
    type: raw
    aliases:
    - path
    - paths
  fix:
    description: Make the fixes that are certain, and report what is left.
    type: bool
    default: false
    version_added: 0.3.0
  diff:
    description: Print those fixes as a patch. Alone, it changes no file.
    type: bool
    default: false
    version_added: 0.3.0
  format:
    description: The format of the report.
    type: str
    default: text
    choices:
    - text
    - json
    - sarif
    - mermaid
  output:
    description: A file for the report.
    type: str
  tags:
    description: As C(--tags) for the playbook under test.
    type: list
    elements: str
    default: []
  skip_tags:
    description: As C(--skip-tags) for the playbook under test.
    type: list
    elements: str
    default: []
  limit:
    description: As C(--limit) for the playbook under test.
    type: list
    elements: str
    default: []
  fail_on_unchecked:
    description: Fail if anything could not be checked.
    type: bool
    default: false
    version_added: 0.2.0
  baseline:
    description: A file of accepted findings, in place of the configured one.
    type: str
  write_baseline:
    description: Accept every present finding into this file, and pass.
    type: str
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Check the site
  belfry.handlers.check:
    playbook: site.yml
"""
