"""A module with no documentation."""
