"""One task of each shape that drafts take."""

APP = "import abacus\n\n\ndef width(values):\n    return abacus.{}(values)\n"
SHAPES = [
    {
        "id": "plain",
        "prompt": "With abacus, add up 4 and 5.",
        "expected": 9,
        "solution": "import abacus\nprint(abacus.total([4, 5]))",
        "uses": ["abacus.total"],
    },
    {
        "id": "prints-lines",
        "prompt": "With abacus, print the total of 4 and 5 and then their spread, each after its name.",
        "expected": "total 9\nspread 1",
        "solution": "import abacus\nprint('total', abacus.total([4, 5]))\nprint('spread', abacus.spread([4, 5]))",
    },
    {
        "id": "reads-a-variable",
        "prompt": "`db` is a connection. Add up the column x of its table t.",
        "setup": "import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('create table t as select 17 as x')",
        "expected": 17,
        "solution": "import abacus\nprint(abacus.total(x for x, in db.execute('select x from t')))",
        "uses": ["abacus.total"],
    },
    {
        "id": "changes-a-variable",
        "prompt": "Append the total of `rows` to it.",
        "setup": "rows = [3, 4]",
        "check": "assert rows == [3, 4, 7]",
        "solution": "import abacus\nrows.append(abacus.total(rows))",
    },
    {
        "id": "defines-a-function",
        "prompt": "Define mean(values).",
        "check": "def test_mean():\n    assert mean([2, 4]) == 3",
        "solution": "import abacus\ndef mean(values):\n    return abacus.total(values) / len(values)",
    },
    {
        "id": "fixes-a-project",
        "prompt": "Make width() in app/sizes.py give the distance between the extremes.",
        "files": {"app/__init__.py": "", "app/sizes.py": APP.format("total")},
        "check": "from app.sizes import width\n\ndef test_width():\n    assert width([2, 9]) == 7",
        "solution": f"import pathlib\npathlib.Path('app/sizes.py').write_text({APP.format('spread')!r})",
    },
]
