"""Run a Python program with the switch on.

usage: python -m fastconv.run [--report] script.py [args]
       python -m fastconv.run [--report] -m module [args]

  --report  at exit, print the calls that fastconv took and declined to standard error
"""

if __name__ == "__main__":
    from ._accelerate.runner import main

    main(__doc__ or "")
