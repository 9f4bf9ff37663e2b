"""The one rule for a win."""
