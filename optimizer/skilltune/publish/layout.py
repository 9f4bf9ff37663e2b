"""Where things are in a pack."""

README = "README.md"
SPARE_README = "PACK.md"  # where the folder has a README of its own
MARKETPLACE = ".claude-plugin/marketplace.json"
WELL_KNOWN = ".well-known/agent-skills"
INDEX = f"{WELL_KNOWN}/index.json"


def skill_path(name: str) -> str:
    return f"skills/{name}"


def upload_path(name: str) -> str:
    return f"{name}.skill"


def download_path(name: str) -> str:
    return f"{WELL_KNOWN}/{name}.zip"


def evidence_path(name: str) -> str:
    return f"evidence/{name}/evidence.json"


def patch_path(name: str) -> str:
    return f"evidence/{name}/sdk.patch"
