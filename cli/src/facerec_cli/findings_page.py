"""The page of ``check --report``: the faces in question, side by side."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from facerec import Finding, Recognizer, UsageError, check_output, writing
from facerec_cli.console import plain

_MARK = '<meta name="generator" content="facerec check">'
_PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{_MARK}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
  style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
"""
_PAGE += """<title>Check of {{ model }}</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 1rem }
  h2 { font-size: 1.1rem; margin-top: 2.5rem }
  div { display: flex; flex-wrap: wrap; gap: 0.5rem }
  figure { margin: 0; width: 118px; font-size: 0.75rem; overflow-wrap: anywhere }
  img { width: 112px; border: 3px solid transparent }
  .asked img { border-color: #b3401a }
  pre { background: #f2f2f2; padding: 0.6rem; white-space: pre-wrap }
</style>
<h1>Check of {{ model }}</h1>
{% for finding in findings %}
<h2>{{ finding.problem }}</h2>
<div>
{% for face in finding.faces %}
<figure{% if face.asked %} class="asked"{% endif %}><img alt="" src="{{ face.image }}">
<figcaption><b>{{ face.label }}</b><br>{{ face.name }}</figcaption></figure>
{% endfor %}
</div>
<p>If so, run:</p>
<pre>{{ finding.command }}</pre>
{% else %}
<p>Nothing looks wrong.</p>
{% endfor %}
</html>
"""


def check_target(path: Path, model: Path, force: bool) -> None:
    """Refuse a place that cannot be written, or a file other than an earlier page."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return _MARK.encode() in file.read(200)

    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report writes an .html file, not {path}.")
    check_output(path, is_ours, [model], force)


def write(path: Path, model: Path, recognizer: Recognizer, findings: Sequence[Finding]) -> None:
    """One file, which holds faces and so is for its owner's eyes only."""
    gallery = recognizer.gallery

    def face(row: int, finding: Finding) -> dict[str, object]:
        pixels, stream = gallery.crops.samples(slice(row, row + 1))[0], io.BytesIO()
        Image.fromarray(np.rint(255 * pixels).astype(np.uint8)).save(stream, "JPEG", quality=90)
        return {
            "image": f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}",
            "label": plain(gallery.y[row]),
            "name": plain(gallery.names[row]),
            "asked": row in finding.rows[: len(finding.photos)],
        }

    shown = [
        {
            "problem": plain(finding.problem),
            "command": plain(finding.command(model)),
            "faces": [face(row, finding) for row in finding.rows if gallery.framing.size],
        }
        for finding in findings
    ]
    page = jinja2.Template(_PAGE, autoescape=True).render(model=plain(model), findings=shown)
    with writing(path, private=True) as stream:
        stream.write(page.encode())
