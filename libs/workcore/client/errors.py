"""What the client raises."""


class WorkcoreError(Exception):
    """Its text names the cause and the remedy."""


class Refused(WorkcoreError):
    """The gateway answered no."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Unreachable(WorkcoreError):
    """The gateway, or what stands behind it, gave no answer. Asking again is safe."""
