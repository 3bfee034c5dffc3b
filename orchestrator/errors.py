"""The error that users see as one message, without a traceback."""


class UserError(ValueError):
    """Something that the user can put right. The message names the cause and the fix."""
