"""How each well-known program is run unattended, offline, and against the gateway."""

import json
from collections.abc import Callable, Mapping
from typing import Literal

from skilltune.frozen import Frozen
from skilltune.models import ModelSettings
from skilltune.models.litellm_adapter.catalogue import find_provider, speaks_responses

OWN_FOLDER = ".skilltune"  # in a program's working folder, since it can write nowhere else
_A_DAY = 86_400  # seconds that a program waits for a reply, since it is the host that sees an outage through


class Preset(Frozen):
    """What we know of one well-known program."""

    program: str
    install: str
    arguments: tuple[str, ...]
    env: dict[str, str]
    home: Callable[[ModelSettings], Mapping[str, str]] = lambda _: {}  # the files of its home folder, for a model
    files: dict[str, str] = {}  # noqa: RUF012 (for its working folder, unless the task has its own)
    # Shell commands that must succeed in the sandbox, each with what to say if it fails.
    needs: tuple[tuple[str, str], ...] = ()
    instructions_file: str = ""  # what it reads in its working folder before any task, if anything
    prompt_option: str | None = None  # for one that does not read its task from standard input
    finds_skills: bool = True
    shows_descriptions_with: str = ""  # the option without which it lists skills by name alone
    prints: Literal["its last reply", "every reply", "a log"] = "its last reply"


def _settings(option: str, settings: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(word for key, value in settings.items() for word in (option, f"{key}={value}"))


_CLAUDE_CODE = Preset(
    program="claude",
    install="npm install -g @anthropic-ai/claude-code",
    arguments=(
        "--print",
        "--dangerously-skip-permissions",
        "--no-session-persistence",
        "--disallowed-tools=WebSearch,WebFetch",
    ),
    env={
        "ANTHROPIC_BASE_URL": "$SKILLTUNE_GATEWAY",
        "ANTHROPIC_API_KEY": "$SKILLTUNE_GATEWAY_KEY",
        "ANTHROPIC_MODEL": "$SKILLTUNE_MODEL",
        "API_FORCE_IDLE_TIMEOUT": "0",  # this and the watchdogs would hang up after some silent minutes
        "API_TIMEOUT_MS": f"{_A_DAY}000",
        "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": f"{_A_DAY}000",
        "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",  # it varies, and comes first, so no prompt would be found cached
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_TMPDIR": "$TMPDIR",
        "CLAUDE_ENABLE_BYTE_WATCHDOG": "0",
        "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "ENABLE_TOOL_SEARCH": "false",  # which needs the help of Anthropic's server
        "IS_SANDBOX": "1",  # or root may not skip the questions
    },
    instructions_file="CLAUDE.md",
)

_CODEX = Preset(
    program="codex",
    install="npm install -g @openai/codex",
    arguments=(
        "exec",
        "--dangerously-bypass-approvals-and-sandbox",  # its own sandbox cannot start inside ours
        "--skip-git-repo-check",
        "--ephemeral",
        "--model=$SKILLTUNE_MODEL",
        *_settings(
            "--config",
            {
                "model_provider": "skilltune",
                "model_providers.skilltune.name": "skilltune",
                "model_providers.skilltune.base_url": "$SKILLTUNE_GATEWAY/v1",
                "model_providers.skilltune.env_key": "SKILLTUNE_GATEWAY_KEY",
                "model_providers.skilltune.stream_idle_timeout_ms": f"{_A_DAY}000",
                "allow_login_shell": "false",  # a profile would put another Python first on the PATH
                "shell_environment_policy.ignore_default_excludes": "true",  # the SDK may need a variable named KEY
                "web_search": "disabled",
                "analytics.enabled": "false",
                "feedback.enabled": "false",
                "check_for_update_on_startup": "false",
            },
        ),
    ),
    env={},
    instructions_file="AGENTS.md",
    shows_descriptions_with="--disable omit_skill_descriptions",
)

# OpenCode's names for the providers that it suits its requests to, by litellm's, with the root of each one's API.
_OPENCODE_PROVIDERS = {
    "anthropic": ("anthropic", "v1"),
    "deepseek": ("deepseek", "v1"),
    "gemini": ("google", "v1beta"),
    "openai": ("openai", "v1"),
    "openrouter": ("openrouter", "v1"),
}


def _opencode_home(settings: ModelSettings) -> dict[str, str]:
    """Has it speak the provider's own API, as it does for its users, or else chat completions."""
    called, provider, _, address = find_provider(settings.model, settings.api_base)
    model = called.removeprefix("responses/")
    is_compatible_server = provider == "openai" and not speaks_responses(called, address)
    name, root = _OPENCODE_PROVIDERS.get("" if is_compatible_server else provider, ("skilltune", "v1"))
    options = {
        "baseURL": f"{{env:SKILLTUNE_GATEWAY}}/{root}",
        "apiKey": "{env:SKILLTUNE_GATEWAY_KEY}",
        "headerTimeout": False,
        "chunkTimeout": False,
    }
    config = {
        "model": f"{name}/{model}",
        "enabled_providers": [name],
        "provider": {name: {"options": options, "models": {model: {}}}},
        "permission": {"webfetch": "deny", "websearch": "deny"},
        "share": "disabled",
        "snapshot": False,  # a copy of a task's repository after each step
    }
    return {".config/opencode/opencode.json": json.dumps(config)}


_OPENCODE = Preset(
    program="opencode",
    install="npm install -g opencode-ai",
    arguments=("run", "--auto", "--title=task"),  # without a title, it pays the model to write one
    env={
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS": "1",  # or chance picks which copy of the skill its prompt names
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",  # it installs its library for plugins at each start
    },
    home=_opencode_home,
    needs=(
        (
            "command -v rg",
            "loads no skill without ripgrep, and cannot download it in the sandbox; install ripgrep, and unless that "
            'puts it in /usr/bin or /usr/local/bin, add rg = "rg" to [sandbox.programs]',
        ),
        (
            '[ "$(uname)" != Linux ] || cat /proc/self/maps',
            'crashes under Landlock, which hides /proc/self/maps from it; set sandbox.backend = "bubblewrap"',
        ),
    ),
    instructions_file="AGENTS.md",
    prints="every reply",
)

_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "context": {
        "fileFiltering": {
            # Or it replaces a task's @word with any file of ours or of the skill's that has the word in its name.
            "enableRecursiveFileSearch": False,
            # Its tools must read the long outputs that it saves in our folder. Its first prompt obeys the file anyway.
            "respectGeminiIgnore": False,
        }
    },
    "agents": {
        "overrides": {
            subagent: {"runConfig": {"maxTimeMinutes": _A_DAY // 60}}
            for subagent in ("cli_help", "codebase_investigator", "generalist")
        }
    },
}
_GEMINI_HOME = {
    ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS),
    ".gemini/policies/offline.toml": (
        '[[rule]]\ntoolName = ["google_web_search", "web_fetch"]\ndecision = "deny"\npriority = 999\n'
    ),
}

_GEMINI_CLI = Preset(
    program="gemini",
    install="npm install -g @google/gemini-cli",
    arguments=("--approval-mode=yolo", "--model=$SKILLTUNE_MODEL"),  # with none named, it pays a model to choose one
    env={
        "GOOGLE_GEMINI_BASE_URL": "$SKILLTUNE_GATEWAY",
        "GEMINI_API_KEY": "$SKILLTUNE_GATEWAY_KEY",
        "GEMINI_API_HEADERS_TIMEOUT_MS": f"{_A_DAY}000",  # its wait between events is as long
        "GEMINI_CLI_NO_RELAUNCH": "true",  # as a second process, with half of the machine's memory
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or it reads neither the folder's skills nor its instructions
    },
    home=lambda _: _GEMINI_HOME,
    files={".geminiignore": f"/{OWN_FOLDER}/\n/.geminiignore\n"},  # or its first prompt lists every file of ours
    instructions_file="GEMINI.md",
    prints="every reply",
)

_MINI = Preset(
    program="mini",
    install="pipx install mini-swe-agent",
    arguments=(
        "--agent-class=default",
        "--model=openai/$SKILLTUNE_MODEL",
        "--cost-limit=0",
        "--config=mini.yaml",
        *_settings(
            "--config",
            {
                "model.model_kwargs.api_base": "$SKILLTUNE_GATEWAY/v1",
                "model.model_kwargs.api_key": "$SKILLTUNE_GATEWAY_KEY",
                "model.model_kwargs.timeout": _A_DAY,
            },
        ),
    ),
    env={
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
        "MSWEA_SILENT_STARTUP": "1",
    },
    prompt_option="--task",
    finds_skills=False,
    prints="a log",
)

PRESETS = {
    "claude-code": _CLAUDE_CODE,
    "codex": _CODEX,
    "gemini-cli": _GEMINI_CLI,
    "mini-swe-agent": _MINI,
    "opencode": _OPENCODE,
}
