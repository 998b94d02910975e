"""Whether the people that rows count fit in memory. A few rows can stand for millions."""

from contextlib import suppress
from pathlib import Path

from ccreport.errors import InputError

# Bytes per person: measured growth of the peak resident size, rounded up.
TO_FIT, PER_PREDICTOR, MORE_TO_VALIDATE, MORE_IN_R = 100, 16, 200, 800
MOST_PEOPLE = 50_000_000
_ALWAYS_FREE = 2**27
_ADVICE = (
    "Use a larger machine, or draw a sample of the controls and declare its fraction. If the counts are "
    "sampling weights, declare them with Weighted or --weights."
)


def require_room(people: float, bytes_each: int) -> None:
    """Refuse to expand counts into more people than can be held."""
    if people > MOST_PEOPLE:
        raise InputError(f"The rows count {people:,.0f} people, and the limit is {MOST_PEOPLE:,}. {_ADVICE}")
    needed = people * bytes_each
    if needed > _ALWAYS_FREE and needed > (free := free_memory()):
        raise InputError(
            f"The rows count {people:,.0f} people, who need about {needed / 1e9:.1f} GB more memory, and "
            f"{max(free, 0) / 1e9:.1f} GB is free. {_ADVICE}"
        )


def free_memory() -> int:
    """In bytes, within any limit on the process or its container."""
    import psutil

    process = psutil.Process()
    held = process.memory_info()
    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - held.vms)
    with suppress(OSError, ValueError):  # The file is absent outside Linux, and says "max" for no limit.
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text("ascii")) - held.rss)
    return int(min(free))
