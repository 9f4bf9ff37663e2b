"""Tune an SDK's Agent Skill and docstrings, and commit only what is shown to help.

The command line is the public interface. The modules in this package are internal.
"""
