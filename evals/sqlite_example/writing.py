"""Jobs that change a database. Each check compares the whole table with rows worked out in plain Python."""

from random import Random

from evals.sqlite_example.job import Job, literal
from evals.sqlite_example.tables import Row, Table

_NEW_TABLES = ("wishlist", "archive", "featured", "shortlist", "drafts")
_NEW_COLUMNS = (
    ("rating", "integer", "int"),
    ("remarks", "text", "str"),
    ("year", "integer", "int"),
    ("origin", "text", "str"),
)
_NEW_NAMES = ("kind", "section", "family", "tag", "bucket")
_ROWS_AFTER = "Answer with the number of rows that the table then has."


def add_row(rng: Random, table: Table) -> Job:
    s, new = table.subject, table.spare[0]
    wordings = (
        f"Add a {s.one} to the {s.table} table of {table.file}: {_spelled_out(table, new)}.",
        f"Store {literal(table.record(new))} as a new row of the table {s.table} in {table.file}.",
        f"{table.file} is missing a {s.one} with {_spelled_out(table, new)}. Put it in the {s.table} table.",
    )
    steps = f'db["{s.table}"].insert({literal(table.record(new))})\nprint(db["{s.table}"].count)'
    return Job(wordings, steps, _ROWS_AFTER, len(table.rows) + 1, check=table.holds([*table.rows, new]))


def new_table(rng: Random, table: Table) -> Job:
    s, name = table.subject, rng.choice(_NEW_TABLES)
    pairs = [(row.label, row.number) for row in table.spare]
    records = literal([{s.label: label, s.number: number} for label, number in pairs])
    wordings = (
        f"Save these records to a new table called {name} in {table.file}: {records}.",
        f"I have the list {records}. Load it into {table.file} as the table {name}, which does not exist yet.",
    )
    # A key column of the agent's own choosing is no mistake here.
    check = table.holds(pairs, (s.label, s.number), name, other_columns=True)
    return Job(wordings, f'db["{name}"].insert_all({records})', check=check)


def set_value(rng: Random, table: Table) -> Job:
    s, old, spare = table.subject, rng.choice(table.rows), table.spare[0]
    column, new = rng.choice(
        ((s.number, old._replace(number=spare.number)), (s.label, old._replace(label=spare.label)))
    )
    key, value = literal(old.key), literal(table.record(new)[column])
    wordings = (
        f"In the {s.table} table of {table.file}, set {column} to {value} for the {s.one} whose {s.key} is {key}.",
        f"The row with {s.key} {key} in {table.file}, table {s.table}, has the wrong {column}. It should be {value}.",
        f"Change the {column} of {s.one} {key} to {value}. It is in {table.file}, table {s.table}, keyed by {s.key}.",
    )
    steps = f'db["{s.table}"].update({key}, {{"{column}": {value}}})'
    return Job(wordings, steps, check=table.holds([new if row == old else row for row in table.rows]))


def add_or_change(rng: Random, table: Table) -> Job:
    s, spare = table.subject, table.spare[0]
    new = spare._replace(key=rng.choice((rng.choice(table.rows), spare)).key)
    record = literal(table.record(new))
    wordings = (
        f"Write {record} to the {s.table} table of {table.file}, whether or not a row has that {s.key} already.",
        f"The table {s.table} in {table.file} should hold {record}. Change the row with that {s.key}, or else add it.",
    )
    check = table.holds([new, *(row for row in table.rows if row.key != new.key)])
    return Job(wordings, f'db["{s.table}"].upsert({record}, pk="{s.key}")', check=check)


def remove_row(rng: Random, table: Table) -> Job:
    s, gone = table.subject, rng.choice(table.rows)
    key = literal(gone.key)
    wordings = (
        f"Remove the {s.one} whose {s.key} is {key} from the {s.table} table of {table.file}.",
        f"The row with {s.key} {key} in {table.file}, table {s.table}, was entered by mistake. Take it out.",
        f"Open {table.file} and erase the row of {s.table} whose primary key, {s.key}, is {key}.",
    )
    check = table.holds([row for row in table.rows if row != gone])
    return Job(wordings, f'db["{s.table}"].delete({key})', check=check)


def remove_group(rng: Random, table: Table) -> Job:
    s, group = table.subject, rng.choice(table.rows).group
    kept = [row for row in table.rows if row.group != group]
    wordings = (
        f'Remove every {s.one} whose {s.group} is "{group}" from the {s.table} table of {table.file}.',
        f'We no longer need the rows with {s.group} "{group}" in {table.file}, table {s.table}. Clear them out.',
    )
    steps = f'db["{s.table}"].delete_where("{s.group} = ?", ["{group}"])\nprint(db["{s.table}"].count)'
    return Job(wordings, steps, _ROWS_AFTER, len(kept), check=table.holds(kept))


def new_column(rng: Random, table: Table) -> Job:
    name, (column, sql_type, python_type) = table.subject.table, rng.choice(_NEW_COLUMNS)
    wordings = (
        f"Give the {name} table of {table.file} an empty {sql_type} column named {column}.",
        f"The table {name} in {table.file} needs a new column, {column}, of type {sql_type}. Leave its values null.",
    )
    declared = f"select type from pragma_table_info('{name}') where name = '{column}'"
    check = (
        f"{table.holds([(*row, None) for row in table.rows], [*table.columns, column])}\n"
        f"assert saved.execute({declared!r}).fetchone()[0].lower().startswith({sql_type[:3]!r}), 'wrong type'"
    )
    return Job(wordings, f'db["{name}"].add_column("{column}", {python_type})', check=check)


def rename_column(rng: Random, table: Table) -> Job:
    s, name = table.subject, rng.choice(_NEW_NAMES)
    wordings = (
        f"Rename the column {s.group} to {name} in the {s.table} table of {table.file}.",
        f"In {table.file}, the {s.group} column of the table {s.table} should be called {name}. Keep its values.",
    )
    check = table.holds(table.rows, [name if column == s.group else column for column in table.columns])
    return Job(wordings, f'db["{s.table}"].transform(rename={{"{s.group}": "{name}"}})', check=check)


def _spelled_out(table: Table, row: Row) -> str:
    return ", ".join(f"{column} {literal(value)}" for column, value in table.record(row).items())
