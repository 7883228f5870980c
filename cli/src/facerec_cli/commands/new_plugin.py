"""``new-plugin``."""

import keyword
import re
from importlib import metadata, resources
from pathlib import Path
from string import Template

import click

from facerec import registry
from facerec.errors import UsageError
from facerec_cli import console

_PLACES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "__init__.py": "src/{module}/__init__.py",
    "plugin.py": "src/{module}/plugin.py",
    "step.py": "src/{module}/step.py",
    "test_step.py": "tests/test_{name}.py",
}


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to make.  [default: facerec-NAME]",
)
def command(name: str, output: Path | None) -> None:
    """Write a package with a working step called NAME.

    \b
    Example:
      facerec new-plugin centroid
      pip install -e facerec-centroid
    """
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or keyword.iskeyword(name):
        raise UsageError(f"{name!r} cannot be a name in a chain. Try one like my_method.")
    taken = {entry.record.name for entry in registry.installed()}
    taken |= {"auto", "cli", "core", "false", "none", "true", *registry.FIRST_PARTY}
    taken |= {step for steps in registry.FIRST_PARTY.values() for step in steps.split()}
    if name in taken or name.lower() in taken:
        raise UsageError(f"The name {name} is taken. Pick another.")
    values = {
        "name": name,
        "cls": name.title().replace("_", ""),
        "module": f"facerec_{name.lower()}",
        "distribution": f"facerec-{name.lower().replace('_', '-')}",
        "core_version": metadata.version("facerec-core"),
    }
    folder = output or Path(values["distribution"])
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} exists already. Pick another folder with --output.")
    for template, place in _PLACES.items():
        text = (resources.files("facerec_cli") / "plugin_template" / f"{template}.in").read_text()
        file = folder / place.format(**values)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template(text).substitute(values), encoding="utf-8")
    console.say(f"Wrote {folder}. Next:")
    console.say(f'  pip install -e "{folder.absolute()}[test]"')
    console.say(f'  pytest "{folder}"')
    console.say(f'  facerec evaluate orl -m "unit + {name}" -m "unit + nn"')
