"""Runs, checks and times the jobs that a suite gives it, whatever they compute."""
