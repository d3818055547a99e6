"""The one exception that a user's mistake raises, and notes on what they should know."""

import logging

note = logging.getLogger("slotmix").warning


class InputError(ValueError):
    """A file, setting or argument cannot be used. One line says where, why and what to do."""
