"""One file for each library in `_fastconv_hook.MODULES`, which is loaded only once the library is.

A file offers `install(module, setting)`, which is called with each of the library's modules once
that is imported and a switch is on. It returns what undoes its work, or raises `Unsupported` before
doing any. What it installs reads `setting` on each call, and counts calls in a `Tally`.
"""
