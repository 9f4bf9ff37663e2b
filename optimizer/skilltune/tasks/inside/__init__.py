"""What may have to run on the sandbox's interpreter: Python 3.9, and the standard library alone."""
