# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: verify
short_description: Assert what handlers did, from a trace
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - Fails unless the trace shows what is expected. It ignores the run that it is part of.
  - An empty or missing trace fails, and so does a name that no play defined.
options:
  trace:
    description: The trace to read. By default the configured C(trace_file), or else the latest trace.
    type: str
  run:
    description:
      - V(all), V(first), V(last), a run's id, or its number (from 1 or -1) among the runs with handlers.
      - V(last_notified) is the last playbook's latest run that notified a handler, or else its last run.
        Under molecule that is the converge, whether or not C(idempotence) followed.
    type: str
    default: all
  hosts:
    description: The hosts to judge. By default, every host of the plays that define the handler.
    type: list
    elements: str
  ran:
    description: A handler, or a list of them, that ran on each host.
    type: raw
  not_ran:
    description: A handler, or a list of them, that ran on no host.
    type: raw
  order:
    description: Handlers that all ran on each host, in this order.
    type: list
    elements: str
    default: []
  nothing_lost:
    description: No handler was lost, failed or left in doubt. One that is held is not lost, and did not run.
    type: bool
    default: false
requirements:
  - jsonschema 4 or newer, on the controller
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: The converge restarted nginx after its test
  belfry.handlers.verify:
    run: last_notified
    order: [test nginx, restart nginx]
    nothing_lost: true
"""

RETURN = r"""
runs:
  description: The runs that were judged, each with its C(id), C(playbook) and C(time).
  returned: success
  type: list
  elements: dict
  version_added: 0.2.0
"""
