"""The fictional vendors, and the words that their flaws are described in."""

from dataclasses import dataclass

YEARS = (2023, 2024, 2025)
SEVERITIES = ("low", "moderate", "high", "critical")


@dataclass(frozen=True)
class Product:
    """A fictional product, and the parts of it that can have flaws."""

    name: str
    first_major: int
    components: tuple[str, ...]


@dataclass(frozen=True)
class Vendor:
    """A fictional vendor, with its site and its products."""

    name: str
    site: str
    products: tuple[Product, ...]
    # Its own words for SEVERITIES, in the same order.
    ratings: tuple[str, str, str, str]

    def rating(self, severity: str) -> str:
        return self.ratings[SEVERITIES.index(severity)]


TARNWICK = Vendor(
    "Tarnwick",
    "tarnwick.example",
    (
        Product("Skerrow", 112, ("layout engine", "image decoder", "font loader", "extension host")),
        Product("Postwren", 41, ("attachment viewer", "calendar importer", "address book")),
    ),
    ("low", "moderate", "high", "critical"),
)
QUILLFEN = Vendor(
    "Quillfen",
    "quillfen.example",
    (
        Product("Weirflow", 2, ("job scheduler", "admin console", "plugin loader")),
        Product("Cobbleway", 9, ("proxy module", "session store", "upload handler")),
    ),
    ("low", "moderate", "important", "critical"),
)
FETCHET = Vendor(
    "fetchet",
    "fetchet.example",
    (Product("fetchet", 7, ("cookie parser", "TLS back end", "FTP client", "URL parser", "DNS cache")),),
    ("Low", "Medium", "High", "Critical"),
)
ZEPHRUN = Vendor(
    "Zephrun",
    "zephrun.example",
    (Product("Zephrun", 18, ("HTTP server", "module resolver", "permission model", "worker pool")),),
    ("Low", "Medium", "High", "Critical"),
)
VENDORS = (TARNWICK, QUILLFEN, FETCHET, ZEPHRUN)

# No phrase holds another or appears in a page's fixed wording, so a page mentions just its flaw's own.
CWE_BY_WEAKNESS = {
    "buffer overflow": "CWE-120",
    "command injection": "CWE-77",
    "double free": "CWE-415",
    "improper authentication": "CWE-287",
    "integer overflow": "CWE-190",
    "memory leak": "CWE-401",
    "open redirect": "CWE-601",
    "path traversal": "CWE-22",
    "race condition": "CWE-362",
    "request smuggling": "CWE-444",
    "type confusion": "CWE-843",
    "uncontrolled recursion": "CWE-674",
    "unsafe deserialization": "CWE-502",
    "use after free": "CWE-416",
}
TRIGGERS = (
    "a crafted file",
    "a malformed header",
    "a hostile server",
    "an oversized request",
    "a truncated message",
    "an unusual configuration",
)
