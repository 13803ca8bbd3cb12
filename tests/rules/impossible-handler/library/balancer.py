"""A module whose choices must be read without running it."""

DOCUMENTATION = r"""
module: balancer
options:
  state:
    aliases: [mode]
    choices: [drain, ready]
"""
ACCEPTED = ["drain", "ready", "maintenance"]

raise SystemExit("the module was imported")
