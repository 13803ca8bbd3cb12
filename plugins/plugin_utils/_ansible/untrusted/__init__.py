"""Keeps `belfry check` from running the code of the tree that it checks, unless `--trust` is given."""
