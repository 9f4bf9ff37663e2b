"""Code that runs in the sandbox, whose Python may be as old as 3.9."""
