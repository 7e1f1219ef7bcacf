"""The machines that tests plan for, so that no plan depends on the CPU that runs them."""

import contextlib

from fastconv import _fastconv

MIB = 2**20
USUAL_CACHES = {"l1": 32 * 1024, "l2": MIB // 2, "l3": 32 * MIB}

# Caches so small that a toy layer is cut into many blocks and reduction chunks.
TINY_CACHES = {"l1": 1024, "l2": 4096, "l3": 16384}

# Machines to plan for, whatever runs the tests: each instruction set's tile with each CPU's caches.
VECTORS = {"baseline": (16, 2), "neon": (16, 4), "avx2": (32, 2), "avx512": (64, 4)}
CACHES_KIB = {
    "zen3": (32, 512, 32768),
    "zen5": (48, 1024, 32768),
    "skylake": (32, 1024, 33792),
    "sapphire-rapids": (48, 2048, 107520),
    "apple": (128, 3072, 8192),
    "small": (32, 256, 2048),
}
MACHINES = {
    f"{isa}-{cpu}": {"vector_bytes": width, "tile_vectors": tile}
    | {level: size * 1024 for level, size in zip(("l1", "l2", "l3"), sizes, strict=True)}
    for isa, (width, tile) in VECTORS.items()
    for cpu, sizes in CACHES_KIB.items()
}


_tunings = [USUAL_CACHES]


def apply_tuning():
    """Plan for the usual caches, as changed by every `tuned` that is open."""
    tuning = _tunings[-1]
    vectors = (tuning["vector_bytes"], tuning["tile_vectors"]) if "tile_vectors" in tuning else None
    caches = tuning["l1"], tuning["l2"], tuning["l3"]
    _fastconv.tune(
        caches=caches, vectors=vectors, method=tuning.get("method"), prices=tuning.get("prices")
    )


@contextlib.contextmanager
def tuned(**changes):
    """Plan for other caches or "prices", for one of MACHINES, or with one "method" forced."""
    _tunings.append(_tunings[-1] | changes)
    try:
        apply_tuning()
        yield
    finally:
        _tunings.pop()
        apply_tuning()
