"""A run from its checks to its commits, and the commands that share its parts. Start reading at `pipeline.py`."""
