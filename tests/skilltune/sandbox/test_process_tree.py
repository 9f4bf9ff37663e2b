import subprocess
import sys
from pathlib import Path

import pytest

from skilltune.sandbox import ending_its_group
from skilltune.sandbox.watchdog import ChildLists, ProcessTable

PARENT = """
import subprocess, threading
threading.Thread(target=subprocess.run, args=(["sh", "-c", "sleep 600 & echo $$ $!; wait"],)).start()
"""


@pytest.mark.parametrize("kind", [ProcessTable, ChildLists])
def test_a_family_has_the_descendants_of_every_thread_and_no_other_process(kind):
    if kind is ChildLists and not Path("/proc/thread-self/children").exists():
        pytest.skip("this kernel keeps no lists of children")
    parent = subprocess.Popen([sys.executable, "-S", "-c", PARENT], stdout=subprocess.PIPE, start_new_session=True)
    other = subprocess.Popen(["sleep", "600"], start_new_session=True)
    tree = kind()
    with ending_its_group(parent), ending_its_group(other):
        descendants = map(int, parent.stdout.readline().split())
        for _ in range(3):  # once ids have wrapped around, a refresh places one generation
            tree.refresh()
        assert {process.pid for process in tree.descendants_of(parent.pid)} == {parent.pid, *descendants}
    assert tree.descendants_of(other.pid) == []
