"""The roles in a `fleet` job."""


class PaddleCloudRoleMaker:
    """Says whether a job is collective. The launcher tells each process its rank."""

    def __init__(self, is_collective: bool = False) -> None:
        self._is_collective = is_collective
