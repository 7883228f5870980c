"""``train``, ``enroll``, ``forget`` and ``info``."""

from pathlib import Path
from typing import Any

import click

import facerec
from facerec_cli import console, options

_model = click.argument("model", type=click.Path(path_type=Path))


def _summary(recognizer: "facerec.Recognizer") -> str:
    faces, people = len(recognizer.gallery), len(recognizer.people)
    return (
        f"{faces:,} face{'s' * (faces != 1)} of {people:,} {'people' if people > 1 else 'person'}"
    )


@click.command()
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model to write."
)
@click.option("-m", "--method", default="auto", metavar="CHAIN", show_default=True)
@click.option(
    "--false-accept-rate",
    type=options.Rate(),
    default="1%",
    show_default=True,
    help="The share of strangers that may be given a name.",
)
@click.option("-f", "--force", is_flag=True, help="Replace the output file if it exists.")
@options.data_options
def train(
    data: str, output: Path, method: str, false_accept_rate: float, force: bool, **reading: Any
) -> None:
    """Learn the people in DATA, and write a model.

    DATA is a folder with a folder of photos for each person, a flat folder with names in the file
    names, a zip of either, or a .mat, .npz or CSV file.

    \b
    Example:
      facerec train faces/ -o team.facerec
    """
    if output.is_dir() or not output.parent.is_dir():
        raise facerec.ModelError(
            f"{output} cannot be written: name a file in a folder that exists."
        )
    if output.exists() and not force:
        raise facerec.ModelError(f"{output} exists already. Pass --force to replace it.")
    dataset = facerec.load_dataset(data, method=method, **reading)
    recognizer = facerec.Recognizer.train(dataset, method, false_accept_rate)
    recognizer.save(output, overwrite=force)
    console.say(f"Wrote {output}: {_summary(recognizer)}.")


@click.command()
@_model
@click.argument("name")
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@options.probe_options
def enroll(model: Path, name: str, images: tuple[str, ...], **reading: Any) -> None:
    """Add photos of a new or known person to a model.

    \b
    Example:
      facerec enroll team.facerec "Ada Lovelace" ada1.jpg ada2.jpg
    """
    with facerec.Recognizer.editing(model) as recognizer:
        added = recognizer.enroll(name, images, **reading)
    console.say(f"Enrolled {added} new of {name}. {model} holds {_summary(recognizer)}.")


@click.command()
@_model
@click.argument("name")
def forget(model: Path, name: str) -> None:
    """Remove a person, and all that was learned from them.

    \b
    Example:
      facerec forget team.facerec "Ada Lovelace"
    """
    with facerec.Recognizer.editing(model) as recognizer:
        recognizer.forget(name)
    console.say(f"Forgot {name}. {model} holds {_summary(recognizer)}.")


@click.command()
@_model
@options.as_json
def info(model: Path, as_json: bool) -> None:
    """Show a model's method and who is enrolled.

    \b
    Example:
      facerec info team.facerec
    """
    recognizer = facerec.Recognizer.load(model)
    chain = recognizer.chain
    if as_json:
        console.say_json(
            {
                "method": recognizer.method,
                "chain": chain,
                "false_accept_rate": recognizer.false_accept_rate,
                "framing": recognizer.gallery.framing.to_json(),
                "samples": len(recognizer.gallery),
                "labels": list(recognizer.people),
                "faces": list(recognizer.people.values()),
            }
        )
        return
    console.say(f"{model}: {_summary(recognizer)}")
    console.say(f"Method: {recognizer.method}" + f", as {chain}" * (chain != recognizer.method))
    console.say(f"Samples: {recognizer.gallery.framing}")
    console.say(f"False-accept rate: {100 * recognizer.false_accept_rate:g}%")
    console.say()
    console.say_table(["Person", "Faces"], recognizer.people.items())
