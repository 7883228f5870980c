"""``demo``."""

import tempfile
from pathlib import Path

import click

import facerec
from facerec import registry
from facerec_cli import console

_METHODS = ("nn", "pca", "lda", "src", "jslr", "subset_src")
_ENROLLED = 10


@click.command("demo")
def command() -> None:
    """Compare methods on the shipped faces, then train a model and use it.

    \b
    Example:
      facerec demo
    """
    import numpy as np

    from facerec_cli.answers import describe
    from facerec_cli.report.comparison import show

    installed = {entry.record.name for entry in registry.installed()}
    methods = [f"unit + {name}" for name in _METHODS if name in installed]
    if installed >= {"jslr", "region_src"}:
        methods.append("auto")
    faces = facerec.load_orl()
    console.say("The ORL faces, by AT&T Laboratories Cambridge.")
    console.say()
    show(facerec.evaluate(faces, methods, train_per_class=5, repeats=3, resume=False))

    people = list(dict.fromkeys(faces.y))
    rows = [np.flatnonzero(faces.y == person) for person in people]
    gallery = faces.take(np.concatenate([own[:5] for own in rows[:_ENROLLED]]))
    console.say()
    console.say(
        f"Training {methods[-1]} on 5 photos each of {people[0]} to {people[_ENROLLED - 1]}."
    )
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "demo.facerec"
        facerec.Recognizer.train(gallery, methods[-1]).save(model)
        recognizer = facerec.Recognizer.load(model)
    known = faces.take(np.concatenate([own[5:] for own in rows[:_ENROLLED]]))
    strangers = faces.take([own[0] for own in rows[_ENROLLED:]])
    answers, refusals = recognizer.identify(known.X), recognizer.identify(strangers.X)
    for first in range(0, 15, 5):
        console.say(f"  A new photo of {known.y[first]}: {describe(answers[first])}")
    console.say(f"  A stranger, {strangers.y[-1]}: {describe(refusals[-1])}")
    right = sum(match.label == person for match, person in zip(answers, known.y, strict=True))
    refused = sum(match.label is None for match in refusals)
    console.say(
        f"In all, it named {right} of {len(known)} new photos rightly, "
        f"and refused {refused} of {len(strangers)} strangers."
    )
    console.say()
    console.say("Now with your own: facerec train faces/ -o team.facerec")
