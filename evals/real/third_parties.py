"""What third parties say of a CVE: the part of the answer key that jobs join to the vendors' findings."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from evals.real.publishers import ALMALINUX, BITNAMI, CISA
from evals.real.sources import Files, skipping_odd


class Erratum(NamedTuple):
    """AlmaLinux's update of one package. Errata sort by date."""

    published: str
    id: str
    summary: str
    ecosystem: str
    package: str
    build: str


class ThirdParties:
    """CISA's CVSS base scores, Bitnami's ratings and AlmaLinux's errata, each by CVE."""

    def __init__(self, files: Files) -> None:
        self.scores = defaultdict[str, set[float]](set)
        self.ratings = defaultdict[str, set[str]](set)
        self.errata = defaultdict[str, set[Erratum]](set)
        for source, add in ((CISA, self._add_scores), (BITNAMI, self._add_rating), (ALMALINUX, self._add_errata)):
            for path, content in source.files_in(files).items():
                with skipping_odd(path):
                    add(json.loads(content))

    def _add_scores(self, record: dict[str, Any]) -> None:
        # The `cna` container is the vendor's own.
        own = (part for part in record["containers"].get("adp", ()) if "CISA" in part["providerMetadata"]["shortName"])
        metrics = (each for part in own for metric in part.get("metrics", ()) for each in metric.values())
        self.scores[record["cveMetadata"]["cveId"]] |= {each["baseScore"] for each in metrics if "baseScore" in each}

    def _add_rating(self, record: dict[str, Any]) -> None:
        if rating := record.get("database_specific", {}).get("severity"):
            for cve in record.get("aliases", ()):
                self.ratings[cve].add(rating.lower())

    def _add_errata(self, record: dict[str, Any]) -> None:
        for affected in record.get("affected", ()):
            head = record["published"], record["id"], record["summary"]
            package = affected["package"]["ecosystem"], affected["package"]["name"]
            builds = [event["fixed"] for span in affected["ranges"] for event in span["events"] if "fixed" in event]
            for cve in record.get("related", ()):
                self.errata[cve] |= {Erratum(*head, *package, build) for build in builds}
