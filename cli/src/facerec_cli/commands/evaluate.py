"""``facerec evaluate``."""

from pathlib import Path
from typing import Any

import click

from facerec_cli import console, options
from facerec_cli.report import comparison, files, sheets

_COUNT = click.IntRange(1)


@click.command("evaluate")
@click.argument("data")
@click.option(
    "-m",
    "--method",
    "methods",
    metavar="CHAIN",
    multiple=True,
    help="A chain; give several to compare.  [default: auto]",
)
@click.option(
    "--train-per-class", type=_COUNT, metavar="L", help="Samples to train on.  [default: half]"
)
@click.option("--repeats", type=_COUNT, metavar="R", help="Random splits.  [default: 10]")
@click.option("--test", metavar="DATA", help="A fixed test set.")
@click.option(
    "--rank",
    "ranks",
    type=_COUNT,
    metavar="K",
    multiple=True,
    help="Report rank-K accuracy.  [default: 5]",
)
@click.option(
    "--open-set/--no-open-set",
    default=None,
    help="Also test with strangers, which fits twice.  [default: with --far or --report]",
)
@click.option("--far", type=options.Rate(), help="The false-accept rate to report.  [default: 1%]")
@click.option(
    "--occlude",
    type=options.Rate(),
    metavar="SIDE",
    help="Black out a block of each probe, such as 30% of its height and width.",
)
@click.option("--max-probes", type=_COUNT, metavar="N", help="The most probes a split.")
@files.running_options
@files.export_options
@options.as_json
@options.data_options
def command(
    data: str,
    methods: tuple[str, ...],
    train_per_class: int | None,
    repeats: int | None,
    test: str | None,
    ranks: tuple[int, ...],
    open_set: bool | None,
    far: float | None,
    occlude: float | None,
    max_probes: int | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    resume: bool,
    report: Path | None,
    csv: Path | None,
    latex: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Compare methods on the same splits of a data set.

    \b
    Example:
      facerec evaluate orl -m 'unit + jslr' -m 'unit + lda' --train-per-class 5
    """
    import facerec

    files.check([data, test], report=report, csv=csv, latex=latex)
    evaluation = facerec.evaluate(
        data,
        methods or "auto",
        train_per_class=train_per_class,
        repeats=repeats,
        seed=seed,
        test=test,
        ranks=sorted({1, *(ranks or [5])}),
        open_set=bool(far or report) if open_set is None else open_set,
        far=far or 0.01,
        occlude=occlude or 0,
        max_probes=max_probes,
        jobs=jobs,
        scheduler=scheduler,
        resume=resume,
        reading=reading,
    )
    if as_json:
        console.say_json(evaluation.to_json())
    else:
        comparison.show(evaluation)
    failed = {result.method: result.failure for result in evaluation.results if result.failure}
    for method, failure in failed.items():
        console.note(console.plain(f"Error: {method} failed: {failure.message}"))
    files.write(csv, lambda: sheets.to_csv(comparison.records(evaluation)))
    files.write(latex, lambda: sheets.to_latex(comparison.sheets(evaluation)))
    if report:
        from facerec_cli.report import comparison_page

        files.write(report, lambda: comparison_page.page(evaluation, Path(data).name or data))
    if failed:
        misused = not evaluation.finished and all(failure.is_usage for failure in failed.values())
        click.get_current_context().exit(2 if misused else 1)
