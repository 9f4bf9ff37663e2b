"""What the commands `run`, `try`, `eval`, `doctor` and `ask` do. Start at `pipeline.py`."""
