"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class Rate(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A share, written as 0.01 or as 1%."""

    name = "rate"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        number: Any = text.removesuffix("%")
        rate = click.FLOAT.convert(number, param, ctx) / (100 if "%" in text else 1)
        if text == "1":  # Read as meant, 1%, or as written, it would name every stranger.
            self.fail("1 is ambiguous. Write 1% or 100%.", param, ctx)
        if not 0 < rate <= 1:
            self.fail(f"{value} is not a share above zero, such as 0.01 or 1%.", param, ctx)
        return float(rate)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_detector_file = click.option(
    "--detector-file", metavar="FILE", help="The detector's weights, such as YuNet's .onnx file."
)

_DATA = [
    click.option("--image-size", metavar="HxW", help="Bring faces to this size, such as 56x46."),
    click.option(
        "--faces",
        type=click.Choice(["auto", "crops", "photos", "vectors"]),
        default="auto",
        help="What the data are, if facerec tells it wrongly.",
    ),
    click.option("--detector", metavar="NAME", help="What finds faces in photos: haar or yunet."),
    _detector_file,
    click.option("--label-pattern", metavar="REGEX", help="Its first group is a file's label."),
    click.option("--exclude", metavar="GLOB", multiple=True, help="Pass over these files."),
    click.option("--variables", metavar="X,Y", help="The samples and labels in a .mat or .npz."),
    click.option(
        "--samples-in", type=click.Choice(["rows", "columns"]), help="How that matrix is laid out."
    ),
    click.option("--label-column", metavar="NAME", help="The labels' column in a CSV file."),
    click.option("--feature-columns", metavar="A:B", help="Its features, such as age,f0:f127."),
    click.option("--encoding", metavar="NAME", help="Its encoding, such as cp1251."),
]


def data_options(command: Command) -> Command:
    """The keywords of ``load_dataset``, under the same names."""
    for option in reversed(_DATA):
        command = option(command)
    return command


def probe_options(command: Command) -> Command:
    """The keywords by which a ``Recognizer`` reads images."""
    faces = click.option(
        "--faces",
        type=click.Choice(["auto", "crops"]),
        default="auto",
        help="With crops, a model trained on crops takes every image for one.",
    )
    return faces(_detector_file(command))
