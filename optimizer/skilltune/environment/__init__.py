"""The files and the sandbox in which a candidate is tried.

`CandidateEnvironment` is the way in. `copying` takes a private copy of the workspace's version, `candidate_files` lays
out each candidate's edits over it, and `policy`, `services` and `cluster` say what its sandbox may reach, and where.
"""
