import pytest

from skilltune.sdk import read_sdk, render_entry

WARN = "warnings.warn('{}', DeprecationWarning)"


def read(tmp_path, source):
    (tmp_path / "kit.py").write_text(source)
    return read_sdk(tmp_path, ["kit.py"]).symbols["kit.f"]


@pytest.mark.parametrize(
    ("source", "notice"),
    [
        ("@typing_extensions.deprecated('Use g.')\ndef f(): ...", "Use g."),
        ("@deprecated(version='1.2', reason='Use g.')\nclass f: ...", "Use g."),
        ("@deprecated\ndef f(): ...", ""),
        (f"def f():\n    {WARN.format('Use g.')}", "Use g."),
        ("def f():\n    warn(f'{x} is deprecated', FutureWarning)", "... is deprecated"),
        (f"class f:\n    def __init__(self):\n        {WARN.format('Use g.')}", "Use g."),
        (
            'def f():\n    """Adds.\n\n    .. deprecated:: 1.2\n        Use g.\n\n    More.\n    """',
            "Since 1.2. Use g.",
        ),
        ('def f():\n    """Deprecated: use g."""', "use g."),
    ],
)
def test_a_deprecated_symbol_has_its_notice(tmp_path, source, notice):
    symbol = read(tmp_path, source)
    assert (symbol.deprecated, symbol.deprecated_parameters) == (notice, {})
    assert render_entry(symbol, "()", "", "signatures") == f"`kit.f()` Deprecated. {notice}".strip()


@pytest.mark.parametrize(
    "source",
    [
        "@deprecate_renamed_parameter('old', 'new', version='1.0')\ndef f(new): ...",
        "@deprecated_params(['old'])\ndef f(new, old=None): ...",
        f"def f(new, old=None):\n    if old is not None:\n        {WARN.format('old is going')}",
        f"def f(new, **rest):\n    if 'old' in rest:\n        {WARN.format('old is going')}",
        'def f(new, old=1):\n    """\n    Args:\n        new: Not deprecated.\n        old (int): Deprecated."""',
        'def f(new, old=1):\n    """Adds.\n\n    :param old: Deprecated, use new.\n    """',
        'def f(new, old=1):\n    """Adds.\n\n    old : int\n        Size.\n\n        .. deprecated:: 2.0\n    """',
        'def f(new, old=1):\n    """Adds.\n\n    .. deprecated:: 2.0\n        The `old` parameter goes.\n    """',
        'def f(new, old=1):\n    """Adds.\n\n    .. deprecated:: 2.0 *old* is going.\n    """',
        "from pydantic import BaseModel, Field\nclass f(BaseModel):\n    old: int = Field(1, deprecated=True)",
    ],
)
def test_a_deprecated_parameter_does_not_make_its_function_deprecated(tmp_path, source):
    symbol = read(tmp_path, source)
    assert (symbol.deprecated, list(symbol.deprecated_parameters)) == (None, ["old"])
    assert "Deprecated parameters: old" in render_entry(symbol, symbol.signature, "", "full")


@pytest.mark.parametrize(
    "source",
    [
        f"def f(a):\n    if isinstance(a, str):\n        {WARN.format('a as text is going')}",
        f"def f(a):\n    if a:\n        return a\n    {WARN.format('Pass something.')}",
        "def f():\n    warnings.filterwarnings('ignore', category=DeprecationWarning)",
        "@deprecate_nonkeyword_arguments(version='1')\ndef f(a): ...",
        'def f():\n    """Deprecated items, newest first."""',
        'def f(a):\n    """Adds.\n\n    .. deprecated:: 2.0 Passing text is going.\n    """',
        'def f():\n    """Replaces the deprecated g."""',
        'def f(deprecated=False):\n    """Adds.\n\n    deprecated: Whether to mark it.\n    """',
        'def f(deprecated=False):\n    """Adds.\n\n    Args:\n        deprecated: Whether to mark it.\n    """',
    ],
)
def test_to_speak_of_deprecation_is_not_to_be_deprecated(tmp_path, source):
    symbol = read(tmp_path, source)
    assert (symbol.deprecated, symbol.deprecated_parameters) == (None, {})
