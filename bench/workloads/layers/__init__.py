"""Convolution layers: their geometry, their operands, their files and their options."""
