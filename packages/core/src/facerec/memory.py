"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from facerec.errors import DataError

__all__ = ["available", "require"]

_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process can still get."""
    import psutil

    free: int = psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(process, "rlimit") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, most - process.memory_info().vms)  # As set by ulimit -v, or a cluster.
    # psutil reports the host's memory, also inside a container that may use only part of it.
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(free, int(limit) - int(process.memory_info().rss))
    return free


def require(size: float, what: str, advice: str = "") -> None:
    """Raise a ``DataError`` unless ``size`` bytes are free for ``what``."""
    if size > _ALWAYS_FITS and size > (free := available()):
        raise DataError(
            f"{what} needs {size / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB are free. "
            f"{advice}".strip()
        )
