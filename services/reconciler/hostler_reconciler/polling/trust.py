"""Whether webhooks have lately been arriving, so that runs need fewer polls."""

# If one event in a hundred were lost, five in six such stretches would show it.
JOBS_TO_EARN = 60


class Trust:
    def __init__(self) -> None:
        self._jobs = 0

    @property
    def is_earned(self) -> bool:
        return self._jobs >= JOBS_TO_EARN

    def note_job(self) -> None:
        """A job has ended, and the scaler has heard of that by itself."""
        self._jobs += 1

    def note_miss(self) -> None:
        self._jobs = 0
