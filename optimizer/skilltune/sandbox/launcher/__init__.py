"""The small program that applies Landlock and seccomp, then runs a command.

It also carries the connections that a policy allows, and supervises the user's own service.

It starts with every session, so it uses only the quickest parts of the standard library. It makes the
system calls itself because importing the sandlock library takes longer than the rest of a session's start.
"""
