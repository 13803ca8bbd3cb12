"""Turns a rendered `belfry_payload` into the JSON that is handed over and stored."""

import json

MOST_BYTES = 65536


def encoded(value: object) -> str:
    """Raises ValueError with what is wrong, which never quotes the value."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, default=_decrypted)
    except (TypeError, ValueError) as error:
        raise ValueError(f"is no JSON value ({error})") from None
    if "__omit_place_holder__" in text:
        raise ValueError("cannot be `omit`")
    if (size := len(text.encode())) > MOST_BYTES:
        raise ValueError(f"has {size} bytes, over {MOST_BYTES}")
    return text


def _decrypted(value: object) -> str:
    """Before 2.19, rendering leaves a vaulted value inside a list or a mapping as an object."""
    if not getattr(value, "__ENCRYPTED__", False):
        raise TypeError(f"it holds a {type(value).__name__}")
    return str(value)
