# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: report
short_description: Turn a trace into an HTML page, a Mermaid graph or JUnit XML
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.report) playbook, where each option is the variable C(belfry_<option>).
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  trace:
    description: The trace to read. By default the configured C(trace_file), or else the latest trace.
    type: str
  run:
    description: C(all), C(first), C(last), a run's id, or its number (from 1 or -1) among the runs with
      handlers.
    type: str
    default: all
  format:
    description: The format of the report.
    type: str
    default: html
    choices:
    - html
    - mermaid
    - junit
  output:
    description: A file for the report. Without it, HTML goes to C(belfry-report.html) and the others to
      the terminal.
    type: str
requirements:
  - jsonschema 4 or newer, on the controller
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Report on the latest run
  belfry.handlers.report:
    output: handlers.html
"""
