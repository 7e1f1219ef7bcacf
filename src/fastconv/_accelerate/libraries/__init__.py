"""One file for each library that the switch covers, named as `accelerate` names the library.

A file imports nothing of its library at the top, and offers two things:

- `MODULES`, the names of the modules to wait for.
- `install(module, setting)`, which is called with each of them once it is imported and a switch is
  on. It returns what undoes its work, or raises `Unsupported` before doing any. What it installs
  reads `setting.algorithm` on each call, and counts calls in a `Tally`.
"""

NAMES = ("numpy", "scipy", "torch")
