"""The Python API, which users import from `skilltune`. It has its own types, so internal ones are free to change."""
