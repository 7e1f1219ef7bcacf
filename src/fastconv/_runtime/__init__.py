"""The process around the package: its CPUs, and other libraries that manage threads."""
