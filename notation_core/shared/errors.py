"""The failure that a command reports as one message, with no traceback."""


class NotationError(Exception):
    """Something that the user can put right. The message says what, and how."""


def describe_error(error: BaseException) -> str:
    """One line for an error from a provider's or a user's code."""
    if isinstance(error, NotationError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
