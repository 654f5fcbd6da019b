"""The failure that a command reports as one message, with no traceback."""


class NotationError(Exception):
    """Something that the user can put right. The message says what, and how."""
