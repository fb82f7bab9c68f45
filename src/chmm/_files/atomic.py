"""Writing a file so that a failure leaves the old one."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import Any


def replace_with(path: str, parts: Iterable[Any]) -> None:
    """A symbolic link is followed, and an existing file keeps its permissions."""
    target = os.path.realpath(path)
    mode = os.stat(target).st_mode if os.path.exists(target) else None
    if mode is not None and not stat.S_ISREG(mode):
        raise ValueError(f"cannot save to {path!r}: it is not a regular file")
    temporary = os.path.join(os.path.dirname(target), f".chmm-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            error.filename = path
        raise
