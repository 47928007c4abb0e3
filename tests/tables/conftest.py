from tests.distributed.conftest import job, launch

__all__ = ["job", "launch"]
