"""The one exception for problems that a user can mend."""


class EmphysemaSVMError(Exception):
    """Its message is one line that says what is wrong and what to do."""
