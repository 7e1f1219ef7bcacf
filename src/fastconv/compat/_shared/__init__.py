"""What several fronts have in common."""
