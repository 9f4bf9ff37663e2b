"""The skill that teaches a coding agent to use skilltune."""

import re
import tomllib

from skilltune.cli import main
from skilltune.workspace import Config


def test_it_is_installed_valid_and_short_and_overwrites_nothing(project):
    for _ in range(2):
        assert project.cli("handoff", "skill", "--out", ".claude/skills").exit_code == 0
    installed = project.root / ".claude/skills/skilltune/SKILL.md"
    assert installed.read_text() == project.cli("handoff", "skill").stdout
    assert project.json("lint", str(installed.parent), "--max-tokens", "1200")["problems"] == []
    installed.write_text("Mine.")
    assert project.cli("handoff", "skill", "--out", ".claude/skills").exit_code == 2
    assert installed.read_text() == "Mine."


def test_its_commands_and_settings_exist(project):
    text = project.cli("handoff", "skill").stdout
    lines = re.findall(r"`skilltune ([^`]+)`", text)
    assert lines
    for line in lines:
        command = main
        for word in line.split():
            if word.startswith("-"):
                assert word in {option for param in command.params for option in param.opts}, line
            elif word.islower() and hasattr(command, "commands"):  # or else it is an option's value
                command = command.commands[word]
    settings = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", text)[1])
    config = Config.model_validate({"skill": {"path": "skill"}, "evals": {"tasks": "tasks.jsonl"}} | settings)
    assert config.handed_off == ("agent", "proposer")
