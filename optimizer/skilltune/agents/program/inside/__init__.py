"""What runs in the sandbox beside a program: Python 3.9, and the standard library alone."""
