import base64
import json
import socket
import string
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skilltune.privacy import find_in_file, find_private, hide_private
from tests.skilltune.lint.test_command import CORPUS, needs_corpus
from tests.skilltune.support.private import CARD, EMAIL, PEM, PHONE, TOKEN, noise

ROOT = Path(__file__).parents[3]
HEX = noise(32, "0123456789abcdef")


@pytest.mark.parametrize(
    ("form", "value", "what"),
    [
        ("Use {}.", TOKEN, "key"),
        ("Use {}.", "sk-" + "proj-" + noise(40), "key"),
        ("Use {}.", "sk_" + "live_" + noise(24), "key"),
        ("密钥是{}。", "sk_" + "live_" + noise(24), "key"),
        ("Use {}", "AGE-SECRET-" + "KEY-1" + noise(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"), "key"),
        ("id {}", "AK" + "IA" + noise(16, string.ascii_uppercase), "key"),
        ("{}", PEM, "key"),
        ("data: {}", base64.b64encode(f"token {TOKEN}".encode()).decode(), "key"),
        ('Client(api_key="{}")', noise(32), "key"),
        ("ACME_SECRET={}", HEX, "key"),
        ("The API key is {}.", noise(32), "key"),
        ("Authorization: Bearer {}", noise(40), "key"),
        ("password = '{}'", noise(11) + "7!", "key"),
        ("postgres://app:{}@db.internal/orders", noise(14), "key"),
        ("postgres://app:{}@localhost/orders", noise(14), "key"),
        ("postgres://app:{}@db.northwind.biz/orders", "tulip" + "7", "key"),
        ("DB_PASSWORD={}\n", noise(15) + "7", "key"),
        ("password: {}", noise(15) + "7", "key"),
        ("Log in with the password {}.", noise(15) + "7", "key"),
        ("acme --token {} list", noise(32), "key"),
        ('Use the API key "{}".', HEX, "key"),
        ("https://api.acme.io/v1?key={}&q=1", noise(32), "key"),
        ("Authorization: Token {}", HEX, "key"),
        ("Authorization: Basic {}", noise(32), "key"),
        ("SECRET_KEY = '{}'", f"n8(@{noise(20)}!&7{noise(21)}", "key"),
        ("To {}, please", "@".join(["josé.garcía", "northwind.biz"]), "e-mail"),
        ("Write to {}.", EMAIL, "e-mail"),
        ("请联系{}谢谢", EMAIL, "e-mail"),
        ("é 7,{},x", EMAIL, "e-mail"),
        ("(card {})", CARD, "card"),
        ("pay('{}')", CARD.replace(" ", ""), "card"),
        ("{} 12/28", "-".join(["3782", "822463", "10005"]), "card"),
        ("Order 7 {}.", PHONE, "phone"),
        ("to={}", PHONE.replace(" ", ""), "phone"),
        ("Call {} now", "(415) " + "555-2671", "phone"),
        ('phone="{}"', "030 " + "90182034", "phone"),
        ("手机号码\uff1a{}", "139" + "12340987", "phone"),
        ("Pay into {}.", "DE89 " + "3704 0044 0532 0130 00", "bank"),
        ("SSN: {}", "536-" + "90-4399", "social security"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_it_is_found_named_and_hidden(form, value, what):
    findings = find_private(form.format(value))
    assert what in findings[0].what
    assert value not in repr(findings)
    assert hide_private(form.format(value)) == form.format("[hidden]")


@pytest.mark.parametrize(
    "text",
    [
        'api_key="your-api-key-here", token = "<YOUR_TOKEN>", password="changeme", key=os.environ["ACME_API_KEY"]',
        f"sk-proj-{'x' * 40} ghp_{'X' * 36} AKIAIOSFODNN7EXAMPLE sk-your-api-key-0123456789abc",
        "postgres://user:password@localhost/db https://user:${TOKEN}@github.com/a",
        'token = get_access_token_v2_2024(x); secret = "projects/123/secrets/db/versions/1"',
        "token: Qwen2TokenizerFast2025Thing",
        f'commit = "{HEX}{HEX[:8]}", sha256:{HEX * 2}, cache_key = "{HEX}", 123e4567-e89b-12d3-a456-426614174000',
        "CVE-2024-21892 GHSA-7fh5-64p2-3v2j 1.2.3.4 115.10.0esr 1.0+20240115120000 978-3-16-148410-0",
        "ann@example.com ann@mail.example.org you@gmail.com support@acme.io noreply@github.com",
        "git@github.com:a/b.git ssh://deploy@build.acme.io logo@2x.png pkg@1.2.3 actions/checkout@v4 w@x.transpose()",
        "1700000000000 2024-01-15T10:00:00+01:00 +0.1234567890 0.4111111111111111 x+2147483647 192.168.100.2000",
        "[212, 736, 5000] 212 736 5000 4111 1111 1111 1112",
        'api_key="sk-1234567890abcdefghijklmnop" Bearer abc123def456ghi789jkl012 token="fake-key-83hd72kq91mz04xw7"',
        "postgresql://scott:tiger@localhost/test redis://:hunter2@127.0.0.1:6379 postgres://app:s3cret@db:5432/app",
        "connect(password=args.password2, token=token) # the password authentication",
        "bob@test.com ann@mail.test billing@acme.io ssh ubuntu@build.acme.io +1 202-555-0143 phone: 415-555-0100",
        "+1 555 123 4567, 1-800-356-9377, phone: 123-456-7890",
    ],
)
def test_ordinary_text_raises_no_alarm(text):
    assert [finding.value for finding in find_private(text)] == []


def test_a_key_of_this_environment_is_found_whatever_it_looks_like(monkeypatch):
    monkeypatch.setenv("ACME_PASSWORD", "correct horse battery")
    assert [finding.what for finding in find_private("Say correct horse battery.")] == ["the value of ACME_PASSWORD"]


def test_a_mark_allows_its_own_line_and_only_in_a_persons_file():
    text = f"{TOKEN}  # skilltune:allow\n{EMAIL}\n"
    assert [(finding.what, finding.line_number) for finding in find_in_file(text.encode())] == [
        ("an e-mail address", 2)
    ]
    assert find_private(text)[0].is_key


def test_a_binary_file_is_scanned_for_keys_only():
    assert {finding.is_key for finding in find_private(f"\0 {TOKEN} {EMAIL} ".encode() + b"\xff")} == {True}


def test_threads_may_scan_together():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(hide_private, [TOKEN] * 40)) == {"[hidden]"}


def test_no_key_is_sent_anywhere_to_be_verified():
    """Kingfisher's HTTP client would go by these variables, so a check of the key would reach this listener."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = f"import os; os.environ.update(HTTPS_PROXY={proxy!r}, HTTP_PROXY={proxy!r}, NO_PROXY='')"
        code = f"{settings}; from skilltune.privacy import find_private; assert find_private({TOKEN!r})"
        subprocess.run([sys.executable, "-c", code], check=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("suite", ["evals/tasks.jsonl", "evals/sqlite_example/tasks.jsonl"])
def test_every_bundled_task_may_be_an_example(suite):
    tasks = [json.loads(line) for line in (ROOT / suite).read_text().splitlines()]
    assert len(tasks) > 100
    assert [task["id"] for task in tasks if find_private(f"{task['prompt']}\n{task['solution']}")] == []


@needs_corpus
def test_real_skills_raise_no_alarm():
    with tarfile.open(CORPUS) as archive:
        skills = {each.name: archive.extractfile(each).read() for each in archive if each.name.endswith("SKILL.md")}
    assert skills
    assert [name for name, content in skills.items() if find_private(content)] == []
