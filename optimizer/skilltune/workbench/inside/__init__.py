"""Code that runs in a workbench's sandbox, whose Python may be as old as 3.9."""
