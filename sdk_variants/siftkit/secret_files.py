"""Telling the files that hold passwords and keys, which an index would hand to whoever searches it."""

import re
from pathlib import PurePosixPath

_PRIVATE_KEY = re.compile(
    rb"(?s)\s*(?=-----BEGIN ).*?-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File-|AGE-SECRET-KEY-1"
)
_ALWAYS = re.compile(
    r"""
      (?:.*\.)? env (?:\.(?:local|dev|development|test|stage|staging|prod|production))?
    | .* \. (?:tfvars | tfvars\.json | tfstate | tfstate\.backup | kubeconfig | htpasswd)
    | _?netrc | htpasswd | pgpass (?:\.conf)? | kubeconfig | credentials | token\.json
    """,
    re.VERBOSE,
)
# Prose and code with such names are about secrets, so these count only for settings and short notes.
_TELLING = re.compile(r"(?<![a-z])(?:secrets?|credentials?|creds|passwords?|api[-_]?keys?|access[-_]?keys)(?![a-z])")
# Such as password-policy.yaml is about secrets, unless it also sets one.
_TOPIC = re.compile(r"(?<![a-z])(?:policy|policies|reset|rules|strength|requirements|rotation|scanning)(?![a-z])")
_SETS_ONE = re.compile(
    rb"""(?i)(?:secret|credential|pass(?:word|wd|phrase)?|pwd|token|key)s?(?:["']?[ \t]*[:=,>]|[ \t]*\r?\n)"""
)
_PROSE_IN_XML = re.compile(rb"</(?:para|simpara|p)>")
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".xml", ".csv")
_LONGEST_NOTE = 300
_SAMPLE = re.compile(r"(?<![a-z])(?:example|sample|template|schema)(?![a-z])")
# A private key with its body, and the tokens of AWS, GitHub, GitLab, Slack, Stripe, Anthropic and OpenAI.
_KEY = re.compile(
    rb"""
      PRIVATE[ ]KEY----- (?:\\n|\s)+ [A-Za-z0-9+/]{60}
    | \b (?![\w-]{0,20}[xX]{12})  # not a placeholder
         (?: AKIA (?!\w*EXAMPLE) [A-Z2-7]{16} \b | gh[pousr]_\w{36} | github_pat_\w{50} | glpat-[\w-]{20}
           | xox[abp]-\d[\w-]{20} | sk_live_\w{24} | sk-(?:ant|proj)-[\w-]{40} )
    """,
    re.VERBOSE,
)


def why_secret(name: str, data: bytes) -> str | None:
    """Say why a file, named by its path inside the folder, seems to hold secrets, or return None."""
    path = PurePosixPath(re.sub(r"(?:\.(?:gz|bak|old|orig)|~)$", "", name.lower()))
    if _PRIVATE_KEY.match(data):
        return "it is a private key"
    is_settings = path.suffix in _SETTINGS
    if is_settings and _KEY.search(data):
        return "it holds a private key or an access token"
    is_note = len(data) <= _LONGEST_NOTE and (
        path.suffixes == [".txt"] or (not path.suffix and path.parent.name == "secrets")
    )
    is_topic = is_settings and _TOPIC.search(path.name) and not _SETS_ONE.search(data)
    telling = (_TELLING.search(path.name) and not is_topic) or path.parent.name == "secrets"
    is_prose = path.suffix == ".xml" and _PROSE_IN_XML.search(data)
    is_script = data.startswith(b"#!") and not path.suffix
    if (_ALWAYS.fullmatch(path.name) or (telling and (is_settings or is_note))) and not (
        is_script or is_prose or _SAMPLE.search(path.name)
    ):
        return "its name suggests secrets; if it has none, rename it"
    return None
