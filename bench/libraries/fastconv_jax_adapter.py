"""JAX in a process of its own, for the jobs that call fastconv's front."""

import fastconv
from bench.libraries import jax_adapter


def start(threads: int) -> str:
    fastconv.set_num_threads(threads)
    return f"{fastconv.__version__} under {jax_adapter.start(threads)}"
