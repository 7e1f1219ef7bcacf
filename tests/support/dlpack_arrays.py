"""A stand-in for the arrays of a library that NumPy does not know."""


class OnlyDLPack:
    """An array that offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
