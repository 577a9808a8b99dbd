"""The one exception that stands for a mistake the user can mend."""


class GecflowError(Exception):
    """Bad input or a missing resource. The message is complete and is shown without a traceback."""
