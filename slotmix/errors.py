"""The one exception that a user's mistake raises."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. One line says where, why and what to do."""
