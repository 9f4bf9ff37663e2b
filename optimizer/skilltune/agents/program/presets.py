"""How each well-known program is run unattended, offline, and against the gateway."""

from collections.abc import Mapping

from skilltune.frozen import Frozen

_A_DAY = 86_400  # seconds that a program waits for a reply, since it is the host that sees an outage through


class Preset(Frozen):
    """What we know of one well-known program."""

    program: str
    install: str
    arguments: tuple[str, ...]
    env: dict[str, str]
    instructions_file: str = ""  # what it reads in its working folder before any task, if anything
    prompt_option: str | None = None  # for one that does not read its task from standard input
    finds_skills: bool = True
    shows_descriptions_with: str = ""  # the option without which it lists skills by name alone
    prints_last_reply: bool = True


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
    prints_last_reply=False,
)

PRESETS = {"claude-code": _CLAUDE_CODE, "codex": _CODEX, "mini-swe-agent": _MINI}
