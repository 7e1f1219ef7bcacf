"""Run a Python program with the switch on.

usage: python -m fastconv.run [--report] [--check] script.py [args]
       python -m fastconv.run [--report] [--check] -m module [args]

  --report  at exit, print the calls that fastconv took and declined to standard error
  --check   also run the original on each call that is taken, warn if the answers differ, and
            report the time of both

Example:
    >>> import subprocess, sys
    >>> code = "import numpy as np; np.convolve(np.ones(100_000), np.ones(50))"
    >>> program = ["-m", "timeit", "-n1", "-r1", code]
    >>> command = [sys.executable, "-m", "fastconv.run", "--report", *program]
    >>> print(subprocess.run(command, capture_output=True, text=True).stderr, end="")
    fastconv           taken   seconds  declined
    numpy.convolve         1 ...         0
    The taken calls were ...% of the run's ... seconds.
"""

if __name__ == "__main__":
    from ._accelerate.runner import main

    main(usage=(__doc__ or "").partition("\nExample:")[0])
