"""Code that runs in the researcher's sandbox. It needs only Python 3.9 and its standard library."""
