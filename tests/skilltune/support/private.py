"""Made-up keys and personal data, put together at run time so that no scanner finds them in this repository."""

import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp" + "_" + noise(36)
EMAIL = "@".join(["m.okafor", "northwind.biz"])
CARD = " ".join(["5555", "5555", "5555", "4444"])
PHONE = " ".join(["+44", "20", "7946", "0958"])
PEM = "\n".join(
    ["-----BEGIN " + "PRIVATE KEY-----", *(noise(64 + n)[n:] for n in range(9)), "-----END PRIVATE KEY-----"]
)
