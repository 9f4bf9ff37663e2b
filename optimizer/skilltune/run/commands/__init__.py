"""One module for each command that uses the sandbox: `run`, `try`, `eval`, `doctor` and `ask`."""
