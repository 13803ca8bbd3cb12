"""Why a delivery keeps a debt. Each code has its cause and its advice."""

WORDS: dict[str, tuple[str, str]] = {}
