"""The root of Hostler's exceptions."""


class HostlerError(Exception):
    """A failure whose message is fit to show to an operator. It never holds a secret."""


class Unavailable(HostlerError):
    """Something Hostler depends on did not answer. The same call may work later."""
