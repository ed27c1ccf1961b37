"""Locks that the operating system lifts when their process ends, however it ends."""

import fcntl
import logging
import os
from pathlib import Path


def hold(path: Path) -> bool:
    """Lock `path` for the life of this process. False if another process holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return False
    except OSError as error:  # some cluster file systems have no locks
        logging.getLogger("ldp").warning("%s cannot be locked (%s): start one run at a time", path, error.strerror)
    return True


def claim_gpu(count: int) -> int:
    """A GPU that no other job of this run holds. If all are taken, the jobs spread over them; a lone call takes 0."""
    folder = os.environ.get("LDP_WORKERS")
    if folder is None:
        return 0
    return next((index for index in range(count) if hold(Path(folder, f"gpu{index}.lock"))), os.getpid() % count)
