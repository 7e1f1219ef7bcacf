"""How many threads a switched call may use."""

import sys

import _fastconv_hook as hook

from .._settings import has_chosen_threads


def wants_one_thread() -> bool:
    """In a worker process, as the originals do, since each core may have a worker already."""
    # loky's processes are those of multiprocessing too.
    processes = sys.modules.get("multiprocessing.process")
    is_worker = hook.is_forked or (processes is not None and processes.parent_process() is not None)
    return is_worker and not has_chosen_threads()
