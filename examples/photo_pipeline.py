"""Restore a blurred photograph, then find its edges and corners, with scikit-image alone.

Nothing here knows of fastconv. Run it both ways, and compare the times and the pictures:

pip install ".[examples]"
python examples/photo_pipeline.py
python -m fastconv.run examples/photo_pipeline.py
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.data import camera
from skimage.feature import corner_harris, corner_peaks
from skimage.filters import correlate_sparse, gaussian, sobel
from skimage.metrics import structural_similarity
from skimage.morphology import disk
from skimage.restoration import richardson_lucy
from skimage.transform import resize

Pixels = NDArray[np.float32]

PANEL = 512
RADIUS = 4


def timed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    start = time.perf_counter()
    result = function(*args, **kwargs)
    print(f"{function.__name__:24}{1000 * (time.perf_counter() - start):8.1f} ms")
    return result


def analyse(blurred: Pixels, lens: Pixels, truth: Pixels) -> tuple[Pixels, Pixels, Pixels, float]:
    # The margin keeps the ringing from the picture's edges outside it.
    margin = 8 * RADIUS
    framed = np.pad(blurred, margin, "symmetric")
    restored = timed(richardson_lucy, framed, lens, num_iter=30)
    restored = restored[margin:-margin, margin:-margin]
    smooth = timed(gaussian, restored, sigma=2)
    edges = timed(sobel, smooth)
    corners = timed(corner_harris, smooth, sigma=4)
    similarity = timed(structural_similarity, restored, truth, data_range=1)
    return restored, edges, corners, similarity


def save(panels: list[Pixels], corners: Pixels, path: Path) -> None:
    """The panels side by side, with the strongest corners marked in red on the last."""
    small = [resize(panel, (PANEL, PANEL)).clip(0, 1) for panel in panels]
    strip = np.dstack([np.hstack(small)] * 3)
    peaks = corner_peaks(corners, min_distance=len(corners) // 50, num_peaks=60)
    for row, column in peaks * PANEL // len(corners):
        strip[:, -PANEL:][row - 2 : row + 3, column - 2 : column + 3] = 1, 0, 0
    Image.fromarray(np.rint(255 * strip).astype(np.uint8)).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Restore a photograph and find its features.")
    parser.add_argument("--size", type=int, default=1024, help="the picture's side")
    parser.add_argument("--output", type=Path, default=Path("photo_pipeline.png"))
    arguments = parser.parse_args()

    truth = resize(camera().astype(np.float32) / 255, (arguments.size,) * 2)
    lens = disk(RADIUS, np.float32)
    lens /= lens.sum()
    blurred = correlate_sparse(truth, lens)

    restored, edges, corners, similarity = timed(analyse, blurred, lens, truth)
    print(f"Similarity to the original: {similarity:.4f}")
    save([blurred, restored, 2 * edges / edges.max()], corners, arguments.output)
    print(f"Saved {arguments.output}: blurred, restored, edges and corners")


if __name__ == "__main__":
    main()
