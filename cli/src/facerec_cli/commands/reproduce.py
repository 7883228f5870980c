"""``facerec reproduce``."""

from pathlib import Path
from typing import Any

import click

from facerec_cli import console, options
from facerec_cli.report import files, reproduction, sheets


@click.command("reproduce")
@click.argument("paper")
@click.option("--data", metavar="DIR", required=True, help="The folder that holds the data sets.")
@click.option("--quick", is_flag=True, help="Run a sample of the settings, in a few minutes.")
@click.option("--only", metavar="NAME", multiple=True, help="Run this experiment alone.")
@click.option("--repeats", type=click.IntRange(1), metavar="R", help="Random splits a setting.")
@click.option("--all-probes", is_flag=True, help="Lift the limit on the probes of a split.")
@files.running_options
@files.export_options
@options.as_json
def command(
    paper: str,
    data: str,
    report: Path | None,
    csv: Path | None,
    latex: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Repeat the experiments of a PAPER, such as jslr or subset_src.

    Data sets are found by their names: ar, feret, orl, pie, pie_c29, usps, yale, yaleb and
    lfw_embeddings, or those that their publishers gave them. Absent ones are skipped.

    \b
    Example:
      facerec reproduce jslr --data datasets/ --quick
    """
    import facerec

    files.check([], report=report, csv=csv, latex=latex)
    result = facerec.reproduce(paper, data, **settings)
    if as_json:
        console.say_json(result.to_json())
    else:
        reproduction.show(result)
    for failure in result.failures:
        console.note(console.plain(f"Error: {failure}"))
    files.write(csv, lambda: sheets.to_csv(reproduction.records(result)))
    files.write(latex, lambda: sheets.to_latex([reproduction.sheet(t, " ") for t in result.tables]))
    files.write(report, lambda: reproduction.page(result))
    if result.failures:
        click.get_current_context().exit(1)
