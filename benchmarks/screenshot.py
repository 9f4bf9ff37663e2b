"""Takes a picture of a report. `scripts/screenshot` runs it."""

from pathlib import Path

import click

from benchmarks.browser import chromium


@click.command()
@click.argument("report", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.argument("picture", default=Path(__file__).parents[1] / "docs/report.png", type=click.Path(dir_okay=False))
@click.option("--dark", is_flag=True, help="In the dark theme.")
@click.option("--width", default=1200, show_default=True, help="Of the window, in pixels.")
@click.option("--whole", is_flag=True, help="The whole page, not only the verdict and the charts.")
def main(report: Path, picture: str, dark: bool, width: int, whole: bool) -> None:
    """Take a picture of the HTML file REPORT, to docs/report.png unless PICTURE is named."""
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": width, "height": 800},
            device_scale_factor=1 if whole else 1.5,
            color_scheme="dark" if dark else "light",
        )
        page.goto(report.as_uri())
        end = page.locator("footer" if whole else "#search").evaluate("part => part.getBoundingClientRect().bottom")
        page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, "width": width, "height": end + 28})
    click.echo(picture)


if __name__ == "__main__":
    main(prog_name="scripts/screenshot")
