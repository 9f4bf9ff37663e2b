"""Code that runs in the author's sandbox. It needs only Python 3.9 and its standard library."""
