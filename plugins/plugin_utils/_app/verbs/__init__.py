"""One file for each verb, with a `VERB` that declares it. `belfry --help` lists each file with its docstring."""
