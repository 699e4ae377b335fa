"""The one error for a bad family, checkpoint or option."""


class MetaCriticError(ValueError):
    """The message gives the cause and the way out."""
