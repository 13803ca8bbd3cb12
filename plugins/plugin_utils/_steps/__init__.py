"""What a step does, judged by its resolved module and its arguments."""

from .effects import acts_of, unit_on_host
from .reboots import looks_like_reboot

__all__ = ["acts_of", "looks_like_reboot", "unit_on_host"]
