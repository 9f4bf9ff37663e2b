"""The models that made the stored runs and the index, and that go on with them in the tests."""

import json
import re


def model(messages):
    """Plays the agent, the proposer, the judge and the chooser of skills."""
    if len(messages) < 2:
        return "ready"
    instructions, request = messages[0]["content"], messages[-1]["content"]
    if instructions.startswith("You improve"):
        return proposer(request)
    if instructions.startswith("You grade"):
        case = json.loads(request)
        met = [criterion.split()[-1] in case["answer"] for criterion in case["criteria"]]
        return json.dumps({"verdicts": [{"reason": "By its words.", "met": each} for each in met]})
    if request.startswith("Skills:"):
        listed, request = request.split("\n\nRequest:\n")
        is_for_it = re.search(r"^Add up|a spread", request) or ("Finds ranges" in listed and "extremes" in request)
        return json.dumps({"load": ["abacus"] if is_for_it else []})
    return agent(instructions, messages[1]["content"])


def agent(skill, prompt):
    """Guesses the name `add` and the keyword `numbers`, unless the skill names the function or shows a call."""
    if not (values := re.search(r"\[.*\]", prompt)):
        return "The spread is the highest value minus the lowest, so it says how far apart the two extremes lie."
    name, guess = ("total", "add(") if prompt.startswith("Add") else ("spread", "spread(numbers=")
    call = f"{name}(" if f"Use {name}" in skill or f"abacus.{name}([" in skill else guess
    return f"```python\nimport abacus\nprint(abacus.{call}{values[0]}))\n```"


def proposer(briefing):
    """Makes an edit that is refused, a useless one, one to the skill, one to a docstring, and then unusable ones."""
    edits = {
        "Link to a guide": {"action": "add", "target": "B2", "text": "See [the guide](missing.md)."},
        "Ask for care": {"action": "add", "target": "B2", "text": "Take care with lists."},
        "Name the sum": {"action": "add", "target": "B2", "text": "Use total for a sum, ≥ 1 item."},
        "Name the range": {"action": "docstring", "target": "abacus.spread", "text": "Use spread for a range."},
    }
    if "did not load the skill" in briefing:
        edits = {"Describe it": {"action": "description", "target": "", "text": "Does sums. Finds ranges."}} | edits
    if "Task: Add" not in briefing:
        del edits["Name the sum"]
    if "Task: How" not in briefing:
        del edits["Name the range"]
    reason = next((reason for reason in edits if reason not in briefing), "Drop what is not there")
    return json.dumps({"reason": reason, "edits": [edits.get(reason, {"action": "drop", "target": "B99", "text": ""})]})


def embed(texts):
    return [[text.count(letter) + 1 for letter in "aeiou"] for text in texts]
