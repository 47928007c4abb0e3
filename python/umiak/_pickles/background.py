"""Saving while training goes on."""

import atexit
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from operator import methodcaller
from os.path import abspath
from typing import Any

from umiak._files import whole_file
from umiak._pickles.serialization import Path, file_name, save

# One thread, so that of two saves to one path the later one stays.
_writer = ThreadPoolExecutor(1)
_tasks: deque[Future[None]] = deque()


def async_save(
    obj: Any, path: Path | BytesIO, protocol: int = 4, sync_other_task: bool = False, **configs: Any
) -> None:
    """Does `save` of the object as it is now, and writes the file in the background.

    A failure to write is raised by the next call, or by `clear_async_save_task_queue`.
    """
    while _tasks and (sync_other_task or _tasks[0].done()):
        _tasks.popleft().result()
    if isinstance(path, BytesIO):
        save(obj, path, protocol, **configs)
        return
    name, draft = abspath(file_name("async_save", path)), BytesIO()
    save(obj, draft, protocol, **configs)
    write = methodcaller("write", draft.getbuffer())
    _tasks.append(_writer.submit(whole_file.replace, name, write))


@atexit.register
def clear_async_save_task_queue() -> None:
    """Waits until every `async_save` has written its file."""
    while _tasks:
        _tasks.popleft().result()
