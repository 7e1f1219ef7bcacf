"""The caller's arrays: their dtypes, how operands are read and where results are written."""
