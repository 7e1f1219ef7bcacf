"""The switch: makes other libraries' own functions run on fastconv.

`libraries/` has one file a library, and its docstring says what such a file offers.
"""
