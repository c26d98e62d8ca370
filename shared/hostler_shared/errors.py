"""The root of Hostler's exceptions."""


class HostlerError(Exception):
    """A failure whose message is fit to show to an operator. It never holds a secret."""


class Unavailable(HostlerError):
    """Something Hostler depends on did not answer. The same call may work later."""

    def __init__(self, message: str, retry_at: float = 0.0) -> None:
        super().__init__(message)
        self.retry_at = retry_at  # it asked not to be called before this time
