"""What reads and writes sound files. There is one backend, on Python's `wave`."""

__path__: list[str] = []  # For the paths below this one.
__all__ = ["get_current_backend", "list_available_backends", "set_backend"]

_WAVE = "wave_backend"


def list_available_backends() -> list[str]:
    """Returns the names that `set_backend` takes."""
    return [_WAVE]


def get_current_backend() -> str:
    """Returns the name of the backend in use."""
    return _WAVE


def set_backend(backend_name: str) -> None:
    """Chooses a backend by its name."""
    if backend_name != _WAVE:
        raise NotImplementedError(f"set_backend: umiak has only {_WAVE!r}, got {backend_name!r}")
