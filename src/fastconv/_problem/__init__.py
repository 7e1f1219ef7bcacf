"""Shapes and options become one checked problem. Nothing here touches an array's values."""
