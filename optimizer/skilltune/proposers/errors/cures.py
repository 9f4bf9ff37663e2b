"""What could be done about a wrong guess."""

import json

from skilltune.proposers.errors.guess import Guess
from skilltune.sdk import Sdk
from skilltune.sdk.transforms import AcceptOneOrMany, AliasKeyword, AliasName, ApiChange, Export, GiveDefault, PointTo

MOST_KEYWORDS_LISTED = 8

_LAZY = ("generator", "map", "filter", "zip")
_HANDLINGS = {
    "[]": "cannot be indexed that way",
    "()": "is not to be called",
    "len": "has no length",
    "for": "is not iterable",
}


def api_cure(sdk: Sdk, guess: Guess) -> ApiChange | None:
    """A change after which the guess is right."""
    meant = sdk.symbols.get(guess.right)
    if guess.kind == "name" and meant:
        name = meant.name.rpartition(".")[2]
        if name == guess.wrong and meant.kind in ("function", "class") and guess.about not in sdk.symbols:
            return Export(symbol=meant.name, module=guess.about)
        if guess.fits and sdk.find(f"{guess.about}.{name}") == meant:
            return AliasName(symbol=meant.name, name=guess.wrong)
    if guess.kind == "keyword" and guess.right:
        return AliasKeyword(symbol=guess.about, parameter=guess.right, name=guess.wrong)
    if guess.kind == "missing" and guess.right:
        return GiveDefault(symbol=guess.about, parameter=guess.parameter, value=guess.right)
    if guess.kind == "shape":
        return AcceptOneOrMany(
            symbol=guess.about, parameter=guess.parameter, takes="one" if guess.right == "one" else "many"
        )
    return None


def signpost(guess: Guess) -> PointTo | None:
    """An error that names the right call, for an agent that gets another turn."""
    return (
        PointTo(symbol=guess.right, guess=f"{guess.about}.{guess.wrong}")
        if guess.kind == "name" and guess.right
        else None
    )


def advice(sdk: Sdk, guess: Guess) -> str | None:
    """A sentence about `guess.about`, for its docstring, or for the skill after its name."""
    match guess.kind:
        case "keyword" if guess.right:
            return f"Takes `{guess.right}=`, not `{guess.wrong}=`."
        case "keyword":
            names = [p.name for p in sdk.symbols[guess.about].parameters if not p.kind.startswith("variadic")]
            own = f"; it takes {', '.join(f'`{name}`' for name in names[:MOST_KEYWORDS_LISTED])}" if names else ""
            return f"Has no `{guess.wrong}=`{own}."
        case "missing":
            return f"Needs `{guess.parameter}`."
        case "shape":
            what = "one item, not a list" if guess.right == "one" else "a list, even of one item"
            return f"Takes `{guess.parameter}` as {what}."
        case "value":
            right, wrong = (json.dumps(text, ensure_ascii=False) for text in (guess.right, guess.wrong))
            return f"Spells `{guess.parameter}` as {right}, not {wrong}."
        case "result" if guess.right in _LAZY:
            return "Returns an iterator: wrap it in `list()` to index, count or print it."
        case "result" | "item":
            what = "a value of type" if guess.kind == "result" else "items of type"
            lack = _HANDLINGS.get(guess.wrong, f"has no `{guess.wrong}`")
            return f"Returns {what} `{guess.right}`, and such a value {lack}."
    return None


def skill_line(sdk: Sdk, guess: Guess) -> str | None:
    """The wrong name is never given in full: lint would refuse it, and a small model would copy it."""
    if guess.kind == "import":
        module, _, name = guess.about.rpartition(".")
        statement = f"from {module} import {name}" if sdk.find(guess.about) else f"import {guess.about}"
        return f"Begin with `{statement}`."
    if guess.kind == "name":
        meant = sdk.symbols.get(guess.right)
        if meant and meant.name.endswith(f".{guess.wrong}"):
            return f"`{guess.wrong}` is the {meant.kind} `{meant.name}`, and is not in `{guess.about}`."
        return f"`{guess.about}` has no `{guess.wrong}`{f': use `{guess.right}`' if meant else ''}."
    sentence = advice(sdk, guess)
    return sentence and f"`{guess.about}` {sentence[0].lower()}{sentence[1:]}"
