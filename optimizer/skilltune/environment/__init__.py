"""The files and the sandbox in which a candidate is tried."""
