"""Whole imaging programs, their inputs, and the job that runs one."""
