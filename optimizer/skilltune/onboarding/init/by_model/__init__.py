"""Has a model write the first skill, at a workbench."""
