"""The checks that come before anything is spent."""
