import pytest

import siftkit

SECRET = """credentials.json secrets.yaml prod.env env.production config/Secrets.prod.yml aws/credentials passwords.txt
client_secret_12.json terraform.tfstate prod.tfvars kubeconfig secrets/db secrets.yaml.bak api_keys.csv""".split()  # noqa: SIM905
ORDINARY = """secrets.md credentials.py env.py secrets.example.yaml prod.env.sample secretary.json environment.yml
secrets/README.md SITE_PASSWORD.rst.txt""".split()  # noqa: SIM905


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_secrets_are_named_and_skipped_and_writing_about_them_is_read(tmp_path):
    key = f"-----BEGIN PRIVATE KEY-----\\n{'A' * 64}"
    by_content = {"account.json": f'{{"private_key": "{key}"}}', "app.yaml": f"token: ghp_{'a' * 36}"}
    prose = {"auth/passwords.txt": "How passwords are hashed. " * 20, "guide.md": f"A key looks like {key}"}
    by_content["password-reset.csv"] = "user,password\nann,hunter2"
    prose |= {
        "password-policy.yaml": "min_length: 12",
        "password.xml": "<chapter><para>Change your password often.</para></chapter>",
        "openapi.yaml": f"example: ghp_{'x' * 36}",
    }
    write(tmp_path, dict.fromkeys(SECRET + ORDINARY, "user: hunter2") | by_content | prose)
    (tmp_path / "link.md").symlink_to(tmp_path / "prod.env")
    with pytest.warns(UserWarning, match="index.skipped"):
        index = siftkit.Index(tmp_path)
    assert set(index.skipped) == {*SECRET, *by_content, "link.md"}
    assert {hit["path"] for hit in siftkit.retrieve("", index=index, limit=None)} == {*ORDINARY, *prose}
