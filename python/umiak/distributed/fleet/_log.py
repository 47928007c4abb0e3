"""The logger that libraries on top of `fleet` write to."""

import logging

__all__ = ["logger", "set_log_level"]

logger = logging.getLogger("umiak.distributed.fleet")


def set_log_level(level: int | str) -> None:
    """Sets the least level that it passes on."""
    logger.setLevel(level.upper() if isinstance(level, str) else level)
