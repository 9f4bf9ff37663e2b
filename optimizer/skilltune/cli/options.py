"""Options and arguments that several commands share."""

from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
run_argument = click.argument("run_name", metavar="[RUN]", required=False)


class Share(click.ParamType[float]):
    """The type of an option that takes a number from 0 to 1, such as a score."""

    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        share: float = click.FLOAT.convert(value, param, ctx)
        if not 0 <= share <= 1:  # also true of nan, which would pass every check
            self.fail(f"{value} is not from 0 to 1; write 80% as 0.8", param, ctx)
        return share
