"""`python -m fastconv`: the demonstration."""

import sys

from ._demo import main

if __name__ == "__main__":
    sys.exit(main())
