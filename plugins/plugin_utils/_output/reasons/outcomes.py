"""Why a handler ran, failed or was lost."""

from ..explanations import WORDING

WORDS: dict[str, tuple[str, str]] = {code: (cause, "") for code, cause in WORDING.items()}
