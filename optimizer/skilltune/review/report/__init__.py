"""A run as one page that works offline, or as the body of a pull request.

`data.py` collects what both say, from one module a section, and `templates/` words it.
"""
