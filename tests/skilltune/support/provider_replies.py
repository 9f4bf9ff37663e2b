"""Statuses and bodies with which real providers refuse or fail, for `Server` to send.

Ollama's and llama.cpp's were recorded from the programs. The rest follow the providers' docs and clients, and replies
that their users have published.
"""

from tests.skilltune.support.server import anthropic_message, completion, gemini_content, openai_response

HALF = "```python\nprint('half')\n```"
CALL = {"id": "call_1", "type": "function", "function": {"name": "run", "arguments": "{}"}}


def openai_error(status, message, code=None):
    return status, {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


def anthropic_error(status, message):
    return status, {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def openrouter_error(status, message, **metadata):
    return status, {"error": {"code": status, "message": message, "metadata": metadata}}


def gemini_error(status, name, message, *details):
    return status, {"error": {"code": status, "message": message, "status": name, "details": list(details)}}


def gemini_quota(quota, seconds):
    return gemini_error(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details. To monitor your current usage, "
        f"head to: https://ai.dev/usage?tab=rate-limit. Please retry in {seconds}.4s.",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"},
    )


def chat_ending(reason, text=HALF, *, native=None, **message):
    body = completion(text)
    body["choices"][0] |= {"finish_reason": reason} | ({"native_finish_reason": native} if native else {})
    body["choices"][0]["message"] |= message
    return 200, body


def _anthropic_refusal(*blocks):
    body = anthropic_message(HALF, stop_reason="refusal")
    return 200, body | {"content": [*body["content"], *blocks]}


def _responses_refusal(*parts):
    body = openai_response("")
    body["output"][0]["content"] = [*parts, {"type": "refusal", "refusal": "I can't help with that."}]
    return 200, body


_MODERATED = openrouter_error(
    403,
    'openai/gpt-5 requires moderation on OpenAI. Your input was flagged for "harassment"',
    reasons=["harassment"],
    flagged_input="Fix the missing credentials, the usage limit and the temperature",
    provider_name="OpenAI",
    model_slug="openai/gpt-5",
)
_FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
_FLAGGED = {"code": "cyber_policy", "message": "This content was flagged for possible cybersecurity risk."}

# By name: the provider's prefix, and its reply.
REFUSALS = {
    "anthropic, partway": ("anthropic", _anthropic_refusal()),
    "anthropic, after a call": (
        "anthropic",
        _anthropic_refusal({"type": "tool_use", "id": "toolu_1", "name": "run", "input": {}}),
    ),
    "anthropic, 400": ("anthropic", anthropic_error(400, "Output blocked by content filtering policy")),
    "openai, partway": ("openai", chat_ending("content_filter")),
    "openai, after a call": ("openai", chat_ending("content_filter", None, tool_calls=[CALL])),
    "openai, in its own field": ("openai", chat_ending("stop", None, refusal="I can't help with that.")),
    "openai, 400": (
        "openai",
        openai_error(
            400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy.", "invalid_prompt"
        ),
    ),
    "openai, cyber": ("openai", openai_error(400, **_FLAGGED)),
    "responses, partway": ("openai/responses", (200, openai_response(HALF, **_FILTERED))),
    "responses, in its own part": ("openai/responses", _responses_refusal()),
    "responses, a part after code": (
        "openai/responses",
        _responses_refusal({"type": "output_text", "text": HALF, "annotations": []}),
    ),
    "responses, failed": ("openai/responses", (200, openai_response(HALF, status="failed", error=_FLAGGED))),
    "gemini, partway": ("gemini", (200, gemini_content(HALF, finish_reason="RECITATION"))),
    "gemini, after a call": (
        "gemini",
        (200, gemini_content(HALF, {"functionCall": {"name": "run", "args": {}}}, finish_reason="SAFETY")),
    ),
    "gemini, the prompt": (
        "gemini",
        (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": {"promptTokenCount": 100}}),
    ),
    "openrouter, 403": ("openrouter", _MODERATED),
    "openrouter, 403 at an api_base": ("openai", _MODERATED),
    "openrouter, in a 200": ("openrouter", (200, _MODERATED[1])),
    "openrouter, the model's own word": ("openrouter", chat_ending("stop", native="refusal")),
}

SPENT = {
    "gemini, credit": (
        "gemini",
        gemini_error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted. Please go to AI Studio."),
    ),
    "gemini, cap": (
        "gemini",
        gemini_error(429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."),
    ),
    "gemini, a day's": ("gemini", gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", 20)),
    "openrouter, credit": ("openrouter", openrouter_error(402, "Insufficient credits")),
    "openrouter, the key's": ("openrouter", openrouter_error(403, "Key limit exceeded (total limit)")),
    "openrouter, a day's": ("openrouter", openrouter_error(429, "Rate limit exceeded: free-models-per-day")),
    "anthropic": ("anthropic", anthropic_error(400, "You have reached your specified API usage limits.")),
}

CREDIT_IS_HELD = openrouter_error(
    402,
    "This request would exceed your available credits given your current in-flight requests. "
    "Retry after in-flight requests settle, or add credits.",
    reason="in_flight_budget_exhausted",
)
SPENDING_TOO_FAST = gemini_error(429, "RESOURCE_EXHAUSTED", "You exceeded your spend-based rate limit.")

OVERFLOWS = {
    "ollama": ("ollama_chat", (400, {"error": "the input length exceeds the context length"})),
    "llama.cpp": (
        "openai",
        openai_error(
            400, "request (416 tokens) exceeds the available context size (256 tokens), try increasing it", 400
        ),
    ),
    "responses": (
        "openai/responses",
        openai_error(400, "Your input exceeds the context window of this model.", "context_length_exceeded"),
    ),
    "gemini": (
        "gemini",
        gemini_error(
            400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum number of tokens allowed (8)."
        ),
    ),
    "openrouter": ("openrouter", openrouter_error(400, "This endpoint's maximum context length is 8192 tokens.")),
    "anthropic": (
        "anthropic",
        anthropic_error(400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
    ),
}

# How releases of vLLM, and OpenRouter, refuse a prompt and a limit that do not fit together.
NO_ROOM = [
    "This model's maximum context length is 8192 tokens. However, you requested {total} tokens ({prompt} in the "
    "messages, {limit} in the completion). Please reduce the length of the messages or completion.",
    "'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum context length is 8192 tokens "
    "and your request has {prompt} input tokens ({limit} > 8192 - {prompt}).",
    "This model's maximum context length is 8192 tokens. However, you requested {limit} output tokens and your prompt "
    "contains at least {prompt} input tokens, for a total of at least {total} tokens.",
    "This endpoint's maximum context length is 8192 tokens. However, you requested about {total} tokens ({prompt} of "
    "text input, {limit} in the output).",
]

NO_ROOM_ON_TGI = (
    422,
    {
        "error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192. "
        "Given: 4100 `inputs` tokens and 8192 `max_new_tokens`",
        "error_type": "validation",
    },
)

NEEDS_RESPONSES = openai_error(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6-terra in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)
