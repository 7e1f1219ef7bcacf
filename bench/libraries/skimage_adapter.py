"""scikit-image as it is. Its calls are in `workloads/pictures.py`, since fastconv runs the same."""

import scipy
import skimage


def start(threads: int) -> str:
    return f"{skimage.__version__} (SciPy {scipy.__version__})"
