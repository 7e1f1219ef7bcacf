"""Smooth a Zarr volume that is several times larger than the workers' memory into another.

pip install ".[examples]"
python examples/zarr_volume.py
"""

import argparse
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster, progress
from numpy.typing import NDArray

import fastconv
from fastconv.compat import dask as lazy

SIDE = 256
CHUNK = 128
WORKERS = 2


def local_cluster(workers: int, memory_limit: int) -> LocalCluster:
    """A task computes on one thread, so this cluster keeps `workers` cores busy."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard, the scheduler would serve HTTP on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def binomial_filter() -> NDArray[np.float32]:
    taps = np.array([1, 2, 1], np.float32) / 4
    return np.einsum("i,j,k->ijk", taps, taps, taps)[..., None, None]


def store(volume: da.Array, path: Path) -> None:
    # Zarr 2, the last for Python 3.10, writes just this format and warns if it is asked for.
    format_2 = {} if zarr.__version__.startswith("2.") else {"zarr_format": 2}
    stored = zarr.open_array(
        str(path),
        mode="w",
        shape=volume.shape,
        chunks=volume.chunksize,
        dtype=volume.dtype,
        compressor=None,  # Compressing noise would take longer than filtering it.
        **format_2,
    )
    # Each task writes one whole chunk, so none needs a lock, and none keeps its values.
    writing = da.store(volume, stored, lock=False, compute=False).persist()
    progress(writing)
    print()
    writing.compute()  # Raises if a task failed.


def write_noise(path: Path, shape: tuple[int, int, int], chunk: int) -> None:
    noise = da.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8, chunks=chunk)
    store(noise.astype(np.float32), path)


def smooth(source: Path, result: Path) -> None:
    volume = da.from_zarr(str(source))[None, ..., None]  # One sample, one channel.
    store(lazy.conv(volume, binomial_filter(), padding="same")[0, ..., 0], result)


def corner_error(source: Path, result: Path) -> float:
    """The difference from the in-memory call, around a point where eight chunks meet."""
    outer, inner = (slice(CHUNK - 9, CHUNK + 9),) * 3, (slice(CHUNK - 8, CHUNK + 8),) * 3
    expected = fastconv.conv(zarr.open_array(source)[outer][None, ..., None], binomial_filter())
    return float(np.abs(zarr.open_array(result)[inner] - expected[0, ..., 0]).max())


def main() -> None:
    parser = argparse.ArgumentParser(description="Smooth a volume that does not fit in memory.")
    parser.add_argument("--volume", type=int, default=3072, help="MiB (%(default)s)")
    parser.add_argument("--memory", type=int, default=384, help="MiB a worker (%(default)s)")
    parser.add_argument("--folder", type=Path, help="where to put the temporary volumes")
    arguments = parser.parse_args()
    depth = arguments.volume * 2**20 // (4 * SIDE**2)
    if depth < SIDE or arguments.memory < 256:
        parser.error("--volume must be at least 64 and --memory at least 256")

    with (
        tempfile.TemporaryDirectory(dir=arguments.folder) as folder,
        local_cluster(WORKERS, arguments.memory * 2**20) as cluster,
        Client(cluster),
    ):
        source, result = Path(folder, "noise.zarr"), Path(folder, "smooth.zarr")
        print(f"Writing {depth} x {SIDE} x {SIDE} voxels, {arguments.volume} MiB")
        write_noise(source, (depth, SIDE, SIDE), CHUNK)
        print(f"Filtering on {WORKERS} workers of {arguments.memory} MiB")
        start = time.perf_counter()
        smooth(source, result)
        print(f"Filtered in {time.perf_counter() - start:.1f} s")
        print(f"Difference from the in-memory call at a corner: {corner_error(source, result):g}")


if __name__ == "__main__":
    main()
