"""The versions of Landlock, named for what each added. The seccomp filter stands in for what a kernel lacks."""

MOVES = 2  # Linux 5.19. Before it, no file can be moved or linked into another folder.
TRUNCATION = 3  # Linux 6.2
TCP = 4  # Linux 6.7
DEVICE_IOCTLS = 5  # Linux 6.10
SCOPES = 6  # Linux 6.12, which keeps signals and abstract sockets inside
