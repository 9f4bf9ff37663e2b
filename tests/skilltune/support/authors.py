"""A scripted task author for the abacus workspace, which plans when asked and writes the share that it is given."""

import hashlib
import re

from tests.skilltune.support.scripted import fenced


def question(name, **fields):
    """The call that drafts a sound task, whose words and answer are unlike those of any other name."""
    digest = hashlib.sha256(name.encode()).hexdigest()
    story = " ".join(re.findall("....", digest.translate(str.maketrans("0123456789", "ghijklmnop"))))
    values = [int(digest[:4], 16), 7]
    solution = f"import abacus\nprint(abacus.total({values}))"
    fields = {"prompt": f"{story}: with abacus, add up {values}.", "solution": solution} | fields
    return f"draft({name!r}, **{fields!r})\n"


def author(messages):
    opening, last = messages[1]["content"], messages[-1]["content"]
    if waiting := re.search(r"waiting for deliver\(\): (.*?)\. ", last):
        return fenced(f"deliver(*{waiting[1].split(', ')})")
    if "Your share is complete" in last:
        return "Done."
    if share := re.search(r"Your topics are (.*):", last):
        topics = share[1].split(", ")
    elif wanted := re.search(r"plan\(\) with (\w+) topic", opening):
        return fenced(f"plan({{f'topic{{n}}': 'Sums.' for n in range({wanted[1].replace('one', '1')})}})")
    else:
        topics = re.findall(r"(?m)^- (topic\d+): Sums", opening)
    return fenced("".join(question(f"{topic}.case{number}") for topic in topics for number in range(4)))
