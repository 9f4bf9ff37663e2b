"""The constructors that are read from source are those that the libraries write at run time."""

import inspect
import runpy

import pytest

from skilltune.sdk import read_sdk

SOURCE = """
import dataclasses, enum, json
from typing import Annotated, ClassVar, Generic, NamedTuple, NotRequired, Optional, Required, TypedDict, TypeVar
import attr, attrs, pydantic
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, v1
from pydantic.alias_generators import to_camel

T = TypeVar("T")

class _Base(BaseModel):
    id: int = Field(..., description="Its number")
    kind: ClassVar[str] = "base"
    _cache: dict = {}

class Point(_Base, Generic[T]):
    tags: list = Field(default_factory=list)
    size: Annotated[int, Field(gt=0, alias="width")] = 1
    note: Optional[str]
    @property
    def area(self) -> int: ...

class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    page_size: int = Field(10)

class Loose(BaseModel, extra="allow"):
    a: int

class Own(_Base):
    def __init__(self, first, **data): ...

class Old(v1.BaseModel):
    a: Optional[int]
    b: str = v1.Field("x", alias="bee")

@dataclasses.dataclass
class Data:
    a: int
    b: list = dataclasses.field(default_factory=list, kw_only=True)

@pydantic.dataclasses.dataclass
class Checked:
    a: int
    b: int = Field(default=2)

@attrs.define
class Parent:
    _secret: int
    flag: bool = attrs.field(default=False, kw_only=True)
    hidden: int = attrs.field(init=False)

@attrs.frozen(kw_only=False)
class Child(Parent):
    items: list = attrs.Factory(list)
    late: int = attrs.field(alias="later")
    @late.default
    def _late(self): ...

class Heir(Parent): ...

@attr.s
class Classic:
    x = attr.ib()
    y = attr.ib(factory=dict)
    not_a_field: int = 3

class Pair(NamedTuple):
    left: int
    right: int = 0

class Keys(TypedDict, total=False):
    a: Required[int]
    b: str

class MoreKeys(Keys):
    c: NotRequired[int]
    d: int

class Colour(str, enum.Enum):
    RED = "red"
    BLUE = "blue"

class Range(BaseModel):
    from_: int = Field(alias="from")
    to: int = Field(validation_alias=AliasChoices("end", "stop"))

class Named(BaseModel):
    class Config:
        populate_by_name = True
    from_: int = Field(alias="from")

class Shouting(BaseModel, alias_generator=str.upper):
    a: int

class Failure(ValueError): ...

class Decoder(json.JSONDecoder): ...
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("constructors")
    (root / "kinds.py").write_text(SOURCE)
    return root


@pytest.fixture(scope="module")
def symbols(root):
    return {name.removeprefix("kinds."): symbol for name, symbol in read_sdk(root, ["kinds.py"]).symbols.items()}


@pytest.mark.filterwarnings("ignore")
def test_the_parameters_are_those_of_the_live_class(root, symbols):
    live = runpy.run_path(str(root / "kinds.py"))
    for name in (
        "Point",
        "Camel",
        "Loose",
        "Own",
        "Old",
        "Data",
        "Checked",
        "Parent",
        "Child",
        "Heir",
        "Classic",
        "Pair",
    ):
        parameters = inspect.signature(live[name]).parameters.values()
        expected = [(p.name, p.kind.description, p.default is p.empty and p.kind != p.VAR_KEYWORD) for p in parameters]
        assert [(p.name, p.kind, p.required) for p in symbols[name].parameters] == expected, name


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("Point", "(*, id: int, tags: list = list(), width: int = 1, note: Optional[str])"),
        ("MoreKeys", "(*, a: int, b: str = ..., c: int = ..., d: int)"),
        ("Colour", "(value)  # RED='red', BLUE='blue'"),
        ("Range", '(*, end: int, **{"from": int})'),
        ("Named", "(*, from_: int)"),
        ("Failure", "(*args)"),
        ("Shouting", "(...)"),
        ("Decoder", "(...)"),
    ],
)
def test_a_signature_shows_how_to_call_the_class_or_that_this_is_unknown(symbols, name, signature):
    assert symbols[name].signature == signature


def test_a_base_is_known_through_the_sdks_own_modules(tmp_path):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/_compat.py").write_text("from pydantic import BaseModel as Model, Field as F")
    (tmp_path / "kit/__init__.py").write_text("from ._compat import F, Model\nclass A(Model):\n    a: int = F(gt=0)")
    assert read_sdk(tmp_path, ["kit"]).symbols["kit.A"].signature == "(*, a: int)"
