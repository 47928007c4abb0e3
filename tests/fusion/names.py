from umiak import _core


def fused_names(work):
    """What the profiler calls each computation of deferred values in `work`."""
    _core.set_profiling(True)
    try:
        work()
    finally:
        _core.set_profiling(False)
    return [name for kind, name, *_ in _core.take_profile()[0] if kind == "fused"]
