"""Scripted workers for the hand-off. Each has only a shell, in another folder, and runs only what it is shown."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from skilltune.handoff.worker import OVER


def next_command(shown):
    return re.findall(r"(?m)^(.* handoff (?:take|read|reply) [0-9a-f]{12}[ \d]*?)(?: <<'END_OF_REPLY')?$", shown)[-1]


def messages_in(shown):
    found = re.findall(r"(?ms)^=== (system|user|assistant) \[\w+\] ===\n(.*?)\n(?==== [\w ]+ \[)", shown)
    return [{"role": role, "content": content} for role, content in found]


class Workers:
    def __init__(self, project, folder):
        self.project = project
        self.folder = folder
        self.shown = []  # all that any worker was shown

    def shell(self, command):
        done = subprocess.run(command, shell=True, cwd=self.folder, env={}, capture_output=True, timeout=200)
        self.shown.append((done.stdout + done.stderr).decode().removesuffix("\n"))
        return (done.stdout + done.stderr).decode().removesuffix("\n")

    def take(self, needed):
        self.shown.append(needed["prompt"])
        return self.shell(next_command(needed["prompt"]))

    def reply(self, shown, text, options=""):
        return self.shell(f"{next_command(shown)} {options} <<'END_OF_REPLY'\n{text}\nEND_OF_REPLY")

    def work(self, needed, script):
        """Takes one conversation to its end."""
        shown, messages = self.take(needed), []
        while shown != OVER:
            messages += messages_in(shown)
            if " handoff read " in next_command(shown):
                shown = self.shell(next_command(shown))
            else:
                messages.append({"role": "assistant", "content": script(messages)})
                shown = self.reply(shown, messages[-1]["content"])
        return messages

    def needed(self, count=1):
        """Waits until at least that many workers are asked for."""
        found = []
        while len(found) < count:
            said = self.project.json("handoff", "--wait")
            assert said["state"] == "running"
            found += said["start"]
        return found

    def serve(self, script, *processes):
        """Starts a worker for every prompt until the commands have ended, and gives the conversations."""
        with ThreadPoolExecutor(16) as pool:
            working = []
            while any(process.poll() is None for process in processes):
                said = self.project.json("handoff", "--wait", "--seconds", "1")
                working += [pool.submit(self.work, needed, script) for needed in said["start"]]
                for failed in filter(lambda each: each.done(), working):
                    failed.result()
            return [each.result() for each in working]
