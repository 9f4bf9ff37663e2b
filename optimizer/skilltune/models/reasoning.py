"""Separates a reply from the reasoning that some models write before it, so that no code in that is run."""

import re

_OPENING = re.compile(r"\s*<(think|thinking)>")
_FENCE = re.compile(r"(?m)^[ \t]*```+(\w*)|```(python)$")
_MOST_TAGS = 100


def without_reasoning(reply: str) -> str:
    """Takes a model's reasoning off the front of its reply.

    Some chat templates open the tag themselves, and a reply that is cut short never closes it.
    """
    opening = _OPENING.match(reply)
    closings = list(re.finditer(f"</{opening[1]}>" if opening else r"</think> *\n", reply))[:_MOST_TAGS]
    end = next((tag.end() for tag in closings if not _is_in_code(reply[: tag.start()], reply[tag.end() :])), None)
    if opening:
        return reply[end or (closings[0].end() if closings else len(reply)) :].lstrip()
    return reply if end is None or "<think>" in reply[:end] else reply[end:].lstrip()


def _is_in_code(before: str, after: str) -> bool:
    """Whether a closing tag is inside code. Reasoning may leave a fence open, so what follows must close it."""
    fences = list(_FENCE.finditer(before))
    named = [fence for fence in fences if fence[1] or fence[2]]
    if not fences or before.endswith("```"):
        return False
    code = before[(named or fences)[-1].end() :]
    if any(code.count(quotes) % 2 and after.count(quotes) % 2 for quotes in ('"""', "'''")):
        return True
    following = _FENCE.search(after)
    return before.count("```") % 2 == 1 and following is not None and not (following[1] or following[2])
