"""The errors that users see as one message, without a traceback."""


class UserError(ValueError):
    """Something that the user can put right. The message names the cause and the fix."""


class Replaced(Exception):
    """Another scheduler has taken the lease, so this one may not write."""
