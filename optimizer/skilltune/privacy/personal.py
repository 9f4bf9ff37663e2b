"""Finds e-mail addresses, and the numbers of phones, cards, bank accounts and US social security."""

import re
from collections.abc import Callable, Iterator

import phonenumbers
from stdnum import iban, luhn
from stdnum.us import ssn

from skilltune.privacy.finding import PrivateData

# Only Latin letters count, so that an address or a number is found in a script without spaces too.
_EMAIL = re.compile(
    r"(?<![\wÀ-ž.%+-])(?P<value>[\wÀ-ž][\wÀ-ž.%+-]{0,63}@(?:[a-zÀ-ž0-9-]{1,63}\.){1,8}[a-z]{2,24})"
    r"(?![\w(-]|\.\w|:[\w~/])",
    re.A | re.I,
)
_ADDRESS_WITH_A_USER = re.compile(r"://[^\s/@]*$")
_NOBODYS_NAME = re.compile(
    r"(?:you|your[\w.-]*|me|my[._-]?e?mail|user[._-]?(?:name)?|name|e?mail|someone|somebody|test|example|foo|bar|[a-z]"
    r"|first[._]?last|(?:john|jane)[._]?doe|git|root|admin|ubuntu|ec2-user|deploy|(?:no|do[_-]?not)[_-]?reply"
    r"|support|help|info|contact|hello|sales|security|privacy|legal|abuse|press|team|dev|feedback|billing|maintainers|opensource)\d*",
    re.I,
)
_NOBODYS_DOMAIN = re.compile(
    r"(?:^|\.)(?:example|test|domain|host|company|(?:your|my)-?(?:domain|company|org|app|site))\.(?:co\.)?\w+$"
    r"|\.(?:example|test|invalid|localhost)$|\.iam\.gserviceaccount\.com$"
    r"|\.(?:png|jpe?g|gif|svg|webp|js|ts|json|ya?ml|txt|git|service|x|T)$",  # icon@2x.png and the like
    re.I,
)

_ALONE = r"(?<![\w.+/-])(?<!\d (?=\d))(?P<value>{})(?![\w/]|[.-]\w)"
_CARD = re.compile(
    _ALONE.format(r"\d{15,16}|\d{4}(?P<gap>[ -])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})"), re.A
)
# Visa, Mastercard, Discover, JCB and UnionPay; American Express; Diners Club.
_ISSUED = re.compile(r"(?=\d{16}$)(?:4|5[1-5]|2[2-7]|6011|6[245]|35)|(?=\d{15}$)3[47]|(?=\d{14}$)3[068]")
_IBAN = re.compile(_ALONE.format(r"[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)"), re.A)
_SSN = re.compile(r"(?:\bssn|social.security)\D{0,24}(?P<value>\d{3}-\d\d-\d{4})(?!\d)", re.A | re.I)

# A phone number is told from other figures by its country's code, by its North American form, or by a word before it.
_PHONE = re.compile(
    _ALONE.format(r"\+\d(?!\d*\.\d+(?![\d.]))[\d ().-]{6,20}\d|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"),
    re.A,
)
_NAMED_PHONE = re.compile(
    r"(?:phone|\btel\b|telefon[eo]?|\bmobile|\bcell\b|\bfax|whatsapp|电话|電話|手机|전화)"
    r"(?:[ _]?(?:number|no|号码|番号))?"
    r"(?: is| at|是|は)?(?:[ .:=\"'\\]|\uff1a){0,6}(?P<value>[+(]?\d[\d ()-]{7,18}\d)(?!\w|[.:]\d)",
    re.A | re.I,
)
_NOBODYS_NUMBER = re.compile(r"1234567|(\d)\1{6}|^1?(?:555|8(?:00|33|44|55|66|77|88))\d{7}$")
_FICTIONAL_NUMBER = re.compile(r"^1?\d{3}55501\d\d$")  # North America keeps these for examples


def find_personal_data(content: bytes) -> Iterator[PrivateData]:
    """Finds personal data in text. A binary file has none, since its bytes can spell anything."""
    if b"\0" in content:
        return
    text = content.decode(errors="surrogateescape")
    for what, pattern, is_real in _KINDS:
        position = start = 0
        for found in filter(is_real, pattern.finditer(text)):
            start += len(text[position : found.start("value")].encode(errors="surrogateescape"))
            position = found.start("value")
            yield PrivateData(what, content, start, start + len(found["value"].encode()), is_key=False)


def _is_email(found: re.Match[str]) -> bool:
    name, _, domain = found["value"].partition("@")
    before = found.string[max(found.start() - 200, 0) : found.start()]
    return not (_NOBODYS_NAME.fullmatch(name) or _NOBODYS_DOMAIN.search(domain) or _ADDRESS_WITH_A_USER.search(before))


def _is_card(found: re.Match[str]) -> bool:
    return bool(_ISSUED.match(_digits(found))) and luhn.is_valid(_digits(found))


def _is_phone(found: re.Match[str]) -> bool:
    if _FICTIONAL_NUMBER.search(_digits(found)):
        return False
    numbers = (match.number for match in phonenumbers.PhoneNumberMatcher(found["value"], "US"))
    return any(phonenumbers.number_type(number) != phonenumbers.PhoneNumberType.TOLL_FREE for number in numbers)


def _is_named_phone(found: re.Match[str]) -> bool:
    """Its country is not known, so only its length can be checked."""
    digits = _digits(found)
    return 9 <= len(digits) <= 15 and not (_NOBODYS_NUMBER.search(digits) or _FICTIONAL_NUMBER.search(digits))


def _digits(found: re.Match[str]) -> str:
    return re.sub(r"\D", "", found["value"])


_KINDS: list[tuple[str, re.Pattern[str], Callable[[re.Match[str]], bool]]] = [
    ("an e-mail address", _EMAIL, _is_email),
    ("a card number", _CARD, _is_card),
    ("a bank account number", _IBAN, lambda found: iban.is_valid(found["value"])),
    ("a social security number", _SSN, lambda found: ssn.is_valid(found["value"])),
    ("a phone number", _PHONE, _is_phone),
    ("a phone number", _NAMED_PHONE, _is_named_phone),
]
