"""How trouble reaches the caller. The compiled module looks these names up."""

import logging

logger = logging.getLogger("ringfold")


class Error(Exception):
    """What ringfold raises. The message is the one that the command would print."""


class Refused(Error, ValueError):
    """The input or the options cannot be used, and nothing has been written."""


class Failed(Error, RuntimeError):
    """The work began, and failed."""


def notice(text: str) -> None:
    logger.warning("%s", text)
