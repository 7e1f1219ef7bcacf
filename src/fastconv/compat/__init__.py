"""Fronts that give fastconv the interface of another library, one module or package each.

None is imported here, since some need their library and fastconv itself needs only NumPy.
"""
