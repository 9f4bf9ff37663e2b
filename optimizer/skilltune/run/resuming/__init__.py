"""Goes on with a run that was stopped: `skilltune run --resume`."""
