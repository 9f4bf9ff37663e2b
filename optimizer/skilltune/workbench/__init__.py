"""A model at work in a sandbox of its own: it writes code, reads what came of it, and asks the host for checks."""
