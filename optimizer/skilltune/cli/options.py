"""What several commands take."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
run_argument = click.argument("run_name", metavar="[RUN]", required=False)
