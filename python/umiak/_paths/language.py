"""The part of `table.py` that PaddleNLP needs."""

SECOND_PATHS: dict[str, str] = {}

ABSENT: dict[str, dict[str, str]] = {
    "incubate.multiprocessing": {"tensors in shared memory": "Event Process Queue"},
    "nn.quant.format": {"quantised training": "ConvertibleQuantedLayer"},
    "profiler.utils": {"auto-parallel": "switch_job_schedule_profiler"},
}
