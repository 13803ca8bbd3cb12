"""Why a replay cannot be shown to be the same act in the same place. Each code has its cause and its advice."""

WORDS: dict[str, tuple[str, str]] = {}
