"""The shared parts of `check --fix`. Each rule that has a fix says what it is, in its own `fixes` function."""
