"""Jobs that read a database. Their answers are worked out from the rows in plain Python."""

from collections import Counter
from random import Random

from evals.sqlite_example.job import Job, literal
from evals.sqlite_example.tables import Table

_OTHER_TABLES = ("notes", "tags", "reviews", "photos", "orders", "settings", "suppliers", "events", "loans", "visits")
_OTHER_COLUMNS = ("added", "remarks", "rating", "colour", "origin", "status", "barcode", "updated_at", "owner_id")


def one_value(rng: Random, table: Table) -> Job:
    s, row = table.subject, rng.choice(table.rows)
    column, form = rng.choice(((s.label, "Answer with the text alone."), (s.number, "Answer with the number.")))
    key = literal(row.key)
    wordings = (
        f"In the {s.table} table of {table.file}, what is the {column} value of the {s.one} whose {s.key} is {key}?",
        f"{table.file} has a table {s.table} with the primary key {s.key}. Find {s.one} {key} and read its {column}.",
        f"I need the {column} column for {s.key} {key}, from the table {s.table} in {table.file}.",
    )
    return Job(wordings, f'print(db["{s.table}"].get({key})["{column}"])', form, table.record(row)[column])


def whole_row(rng: Random, table: Table) -> Job:
    s, row = table.subject, rng.choice(table.rows)
    key = literal(row.key)
    wordings = (
        f"Show me the {s.one} with {s.key} {key} from the {s.table} table in {table.file}.",
        f"Open {table.file} and fetch the row of {s.table} whose primary key, {s.key}, is {key}.",
        f"What does the table {s.table} of {table.file} hold for {s.key} {key}?",
    )
    form = "Answer with a dict from column name to value."
    return Job(wordings, f'print(db["{s.table}"].get({key}))', form, table.record(row))


def in_group(rng: Random, table: Table) -> Job:
    s, group = table.subject, rng.choice(table.rows).group
    wordings = (
        f'Which {s.table} have the {s.group} "{group}"? They are in the {s.table} table of {table.file}.',
        f'From the table {s.table} in {table.file}, pick the rows whose {s.group} is "{group}".',
    )
    steps = f'rows = db["{s.table}"].rows_where("{s.group} = ?", ["{group}"])\n{_print_column(s.label)}'
    expected = [row.label for row in table.rows if row.group == group]
    return Job(wordings, steps, f"Answer with a list of their {s.label} values.", expected, unordered=True)


def over_a_limit(rng: Random, table: Table) -> Job:
    s, limit = table.subject, sorted(row.number for row in table.rows)[-rng.randint(3, 6)]
    wordings = (
        f"Find the {s.table} with {s.number} over {limit} in the {s.table} table of {table.file}.",
        f"{table.file} has a table {s.table}. In which rows is the {s.number} column greater than {limit}?",
    )
    steps = f'rows = db["{s.table}"].rows_where("{s.number} > ?", [{limit}])\n{_print_column(s.key)}'
    expected = [row.key for row in table.rows if row.number > limit]
    return Job(wordings, steps, f"Answer with a list of their {s.key} values.", expected, unordered=True)


def how_many(rng: Random, table: Table) -> Job:
    s, limit = table.subject, rng.choice(sorted(row.number for row in table.rows)[3:])
    wordings = (
        f"How many rows of the {s.table} table in {table.file} have {s.number} below {limit}?",
        f"Open {table.file}. In the table {s.table}, for how many {s.table} is {s.number} less than {limit}?",
    )
    steps = f'print(db["{s.table}"].count_where("{s.number} < ?", [{limit}]))'
    return Job(wordings, steps, "Answer with the number.", sum(row.number < limit for row in table.rows))


def first_few(rng: Random, table: Table) -> Job:
    s, count, descending = table.subject, rng.randint(2, 5), rng.random() < 0.5
    end, order = ("highest", f"{s.number} desc") if descending else ("lowest", s.number)
    wordings = (
        f"Which {count} {s.table} have the {end} {s.number} in the {s.table} table of {table.file}?",
        f"Sort the table {s.table} in {table.file} by {s.number} and keep the {count} {end} rows.",
        f"{table.file} has a {s.table} table. I want the {count} rows where {s.number} is {end}.",
    )
    steps = f'rows = db["{s.table}"].rows_where(order_by="{order}", limit={count})\n{_print_column(s.label)}'
    ranked = sorted(table.rows, key=lambda row: row.number, reverse=descending)
    form = f"Answer with a list of their {s.label} values, {end} first."
    return Job(wordings, steps, form, [row.label for row in ranked[:count]])


def best_in_group(rng: Random, table: Table) -> Job:
    s, group = table.subject, rng.choice(table.rows).group
    wordings = (
        f'In the {s.table} table of {table.file}, which {s.one} with {s.group} "{group}" has the highest {s.number}?',
        f'Of the rows whose {s.group} is "{group}" in {table.file}, table {s.table}, find the top one by {s.number}.',
    )
    rows = f'db["{s.table}"].rows_where("{s.group} = ?", ["{group}"], order_by="{s.number} desc", limit=1)'
    best = max((row for row in table.rows if row.group == group), key=lambda row: row.number)
    steps = f'rows = {rows}\nprint(next(rows)["{s.label}"])'
    return Job(wordings, steps, f"Answer with its {s.label} alone.", best.label)


def group_total(rng: Random, table: Table) -> Job:
    s, group = table.subject, rng.choice(table.rows).group
    wordings = (
        f'What is the total of {s.number} over the rows with {s.group} "{group}" in {table.file}, table {s.table}?',
        f'Using SQL with a parameter, sum {s.number} in the {s.table} table of {table.file} for {s.group} "{group}".',
        f'{table.file} has a table {s.table}. Add up the {s.number} column where {s.group} is "{group}".',
    )
    sql = f"select sum({s.number}) as total from {s.table} where {s.group} = ?"
    steps = f'rows = db.query("{sql}", ["{group}"])\nprint(next(rows)["total"])'
    return Job(wordings, steps, "Answer with the number.", sum(row.number for row in table.rows if row.group == group))


def group_sizes(rng: Random, table: Table) -> Job:
    s = table.subject
    wordings = (
        f"How many {s.table} are there for each {s.group} in the {s.table} table of {table.file}?",
        f"Group the table {s.table} in {table.file} by its {s.group} column, and tell me the size of each group.",
    )
    sql = f"select {s.group}, count(*) as n from {s.table} group by {s.group}"
    steps = f'rows = db.query("{sql}")\nprint({{row["{s.group}"]: row["n"] for row in rows}})'
    form = f"Answer with a dict from {s.group} to number of rows."
    return Job(wordings, steps, form, Counter(row.group for row in table.rows))


def table_names(rng: Random, table: Table) -> Job:
    others = rng.sample(_OTHER_TABLES, rng.randint(2, 3))
    wordings = (f"Which tables are in {table.file}?", f"I was sent the database {table.file}. List its tables.")
    sql = tuple(f"create table {name} (id integer primary key, body text)" for name in others)
    form, names = "Answer with a list of their names.", [table.subject.table, *others]
    return Job(wordings, "print(db.table_names())", form, names, unordered=True, more_sql=sql)


def column_names(rng: Random, table: Table) -> Job:
    name, others = table.subject.table, rng.sample(_OTHER_COLUMNS, rng.randint(2, 3))
    wordings = (
        f"What columns does the {name} table of {table.file} have?",
        f"List the columns of {name} in {table.file}.",
    )
    sql = tuple(f"alter table {name} add column {column} text" for column in others)
    steps, form = f'print(list(db["{name}"].columns_dict))', "Answer with a list of their names, in the table's order."
    return Job(wordings, steps, form, table.columns + others, more_sql=sql)


def _print_column(column: str) -> str:
    return f'print([row["{column}"] for row in rows])'
