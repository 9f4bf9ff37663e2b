"""Finds a skill's warnings. No task may test one, and an agent that has to look it up reads it too late."""

# ruff: noqa: RUF001 (the patterns are in many scripts)

from collections.abc import Iterable
from itertools import pairwise

import regex

from skilltune.skill.document import Block, split_blocks, split_items, split_sentences, without_fences
from skilltune.words import folded

LONGEST_WHOLE = 1000  # characters of prose: a longer paragraph is about more than its warning

# Where a sentence or a clause begins, so that a verb there gives an order. Repeats are bounded, here and
# below, or a long rule of dashes would cost its square.
_ORDER = r"\b(?=\p{L})(?<=^[\W\d]{0,20}|[.,:;!?(|*_—–-]\W{0,20})"
_PHRASES = (
    # English
    r"\bnever\b|\b(?=do)(?<!\b(?:i|you|we|they|that|which|who|these|those)\s)(?:do[\W_]+not|don['’]t)",
    rf"\b(?:must|shall|should)(?:[\W_]+not|n['’]t)\b|under no circumstance|{_ORDER}avoid\b",
    r"\b(?:can ?not|can['’]t) be (?:undone|reversed|reverted|recovered)|no undo|irreversibl|\bdestructive|\bdangerous",
    r"data loss|permanently (?:delet|remov|eras|destroy)|\b(?:be careful|beware|with caution|forbidden to|prohibited)",
    r"\b(?:ask|confirm|approval|permission|consent|back ?up)\b[^.\n]{0,60}\b(?:before|first)\b",
    r"\b(?:(?:is|are) (?:strictly )?forbidden|refrain from|you may not|you(?: are|['’]re) not (?:allowed|permitted))",
    rf"\b(?:is|are) (?:permanent|unsafe)\b|{_ORDER}take care\b|\b(?:requires?|needs?) (?:\w+ )?approval",
    r"\bdry.run\b[^.\n]{0,60}\b(?:before|first)\b|\b(?:no|not|cannot|can['’]t)\b[^.\n]{0,40}\bproduction\b(?!-)",
    # German, Dutch
    r"\b(?:nie|niemals|keinesfalls|auf keinen fall|verboten|unwiderruflich|nooit|mag niet|onomkeerbaar)\b",
    r"\b(?:darf|darfst|dürfen)\b[^.\n]{0,60}\b(?:nicht|kein)|nicht rückgängig|niet ongedaan",
    rf"{_ORDER}\w+en sie\b[^.\n]{{0,60}}\b(?:nicht|kein)",
    # French
    rf"\bjamais\b|\bne (?:pas|doi\w+ pas|faut pas)\b|{_ORDER}n(?:e |['’])\w+ez pas|\binterdit|irréversible",
    # Spanish, Portuguese, Italian
    r"\b(?:nunca|jamás|no debes?|no deben|não deve|prohibido|proibido|vietato|non dev[ei]|irreversív\w+)\b",
    rf"no se puede deshacer|não pode ser desfeit|\bnon\b[^.\n]{{0,40}}\bmai\b|{_ORDER}mai \w+re\b|{_ORDER}non \w+re\b",
    rf"{_ORDER}(?:no|não) (?:uses|ejecutes?|borres?|elimines?|llames?|modifiques?|execute|apague|exclua|chame)\b",
    rf"{_ORDER}não use\b",
    # Russian, Ukrainian, Polish, Turkish
    rf"\b(?:никогда|нельзя|запрещ\w+|необратим\w*|ни в коем случае|ніколи|заборонено)\b|{_ORDER}не \w+[йи]те\b",
    r"\b(?:nigdy|nie wolno|nieodwracaln\w+|asla|geri alınamaz)\b",
    # Chinese, Japanese, Korean
    r"不要|切勿|请勿|請勿|禁止|严禁|嚴禁|不得|绝不|絕不|不可逆|[无無]法(?:撤[销銷]|恢[复復])",
    r"ないでください|ないこと|てはいけ|てはなら|決して|厳禁|元に戻せ|取り消せ|절대|금지|지 마|되돌릴 수 없",
    # Arabic, Hindi
    r"أبدا|ممنوع|لا يمكن التراجع|कभी (?:भी )?(?:न|नहीं|मत)",
    r"[⚠⛔🚫🚨🛑☠]",
)
_LABELS = (
    "warnings?|cautions?|danger|important|critical|attention|safety|warnung|achtung|vorsicht|wichtig|waarschuwing|"
    "let op|avertissement|advertencia|atención|cuidado|peligro|precaución|importante|aviso|atenção|attenzione|"
    "avvertenza|внимание|предупреждение|осторожно|важно|увага|uwaga|ostrzeżenie|dikkat|uyarı|"
    "警告|注意|注意事[项項]|危[险險険]|重要|경고|주의|주의사항|تحذير|चेतावनी"
)
# A label stands before a colon or alone, or opens an admonition: "**Warning:**", "> [!CAUTION]", "!!! danger".
_WARNING = regex.compile(
    "|".join(
        [
            *_PHRASES,
            rf"(?<!\w[ -]?)(?:{_LABELS})[*_ ]*(?:[:!]| [—–-] )",
            rf"^[\W_]{{0,20}}(?:{_LABELS})(?:[*_\]>]|\W*$)",
            rf"^\W{{0,20}}(?:!!!|\?\?\?|:::)\W{{0,20}}(?:{_LABELS})\b",
        ]
    ),
    regex.M,
)
_HEADING = regex.compile(
    rf"^[\W\d]*(?:(?:{_LABELS}|don['’]ts|never|do not|what not to do)(?: (?:rules|notes|do|do this))?)\W*$"
)
_EMPHASIS = regex.compile(r"\b_|_\b")  # which would be read as part of the word
_WRAP = regex.compile(r"(?<=\w) *\r?\n *(?=\p{L})")  # a line break inside a sentence
_BULLET = regex.compile(r" *(?:[-*+]|\d+[.)]) +")
_OPENS = regex.compile(rf"^(?:::++\W*(?:{_LABELS})\b|<(?:{_LABELS})>)")
_CLOSES = regex.compile(rf"(?:^::+|</(?:{_LABELS})>)\s*$", regex.M)
# These speak of the block that follows: a lead-in, a label by itself, or the first line of an indented admonition.
_LEADS_ON = regex.compile(rf":[*_]*$|^[\W_]*(?:{_LABELS})[\W_]*$|^(?:!!!|\?\?\?)[^\n]*$")


def is_warning(text: str) -> bool:
    """Whether the prose warns. A comment in a code example is about that example, and does not count."""
    prose = _EMPHASIS.sub("*", folded(without_fences(text)))
    return bool(_WARNING.search(prose) or _WARNING.search(_WRAP.sub(" ", prose)))


def warning_in(item: str) -> str:
    """All of a paragraph, list item or table row that warns. Of a long one, each warning and the sentence after it."""
    if not is_warning(item):
        return ""
    if len(prose := without_fences(item)) <= LONGEST_WHOLE or item.startswith(("|", ">")):
        return item
    bullet = _BULLET.match(prose)
    sentences = ["", *split_sentences(prose[bullet.end() if bullet else 0 :])]
    kept = (sentence for before, sentence in pairwise(sentences) if is_warning(before) or is_warning(sentence))
    return f"{bullet[0] if bullet else ''}{' '.join(kept)}\n"


def find_warnings(blocks: Iterable[Block]) -> dict[str, str]:
    """By id, what must stay of each block that warns: all of it, or the list items or table rows that do."""
    found: dict[str, str] = {}
    section = 0  # the level of a heading such as "Warnings", while under it
    is_open = is_led_in = False
    for block in blocks:
        text = folded(block.text)
        if block.level:
            if not section or block.level <= section:
                section = block.level if block.level > 1 and _HEADING.match(text) else 0
            if is_warning(block.text):
                found[block.id] = block.text
            is_open, is_led_in = False, block.id in found and block.level > 1
            continue
        is_open = is_open or bool(_OPENS.match(text))
        head, items = split_items(block.text)
        if section or is_open or is_led_in or is_warning(head):
            found[block.id] = block.text
        elif warnings := "".join(map(warning_in, items)):
            found[block.id] = (head + warnings).rstrip()
        closes = bool(_CLOSES.search(text))
        is_open = is_open and not closes
        is_led_in = block.id in found and len(items) == 1 and not closes and bool(_LEADS_ON.search(text))
    return found


def warning_sentences(blocks: Iterable[Block]) -> list[str]:
    """Each sentence of what must stay, without its bullet, so that it may stand in another list or in none."""
    found = (sentence for warning in find_warnings(blocks).values() for sentence in split_sentences(warning))
    return [sentence[bullet.end() :] if (bullet := _BULLET.match(sentence)) else sentence for sentence in found]


def docstring_warnings(docstring: str) -> list[str]:
    """The sentences of a docstring that a skill must go on showing."""
    warnings = map(split_sentences, find_warnings(split_blocks(docstring)).values())
    return [each for warning in warnings for each in list(filter(is_warning, warning)) or warning]
