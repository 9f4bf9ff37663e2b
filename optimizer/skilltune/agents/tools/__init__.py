"""The tool-calling agent, which writes no code and reads every result."""
