"""Who may import whom."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*ROOT.glob("packages/*/src/**/*.py"), *ROOT.glob("cli/src/**/*.py")])
OWNERS = {
    "cv2": "facerec_photos",
    "click": "facerec_cli",
    "rich": "facerec_cli",
    "matplotlib": "facerec_cli",
}
# Within core: what each layer must know nothing of.
ABOVE_STEPS = ("facerec.data", "facerec.models", "facerec.evaluation")
BARRED = {
    "linalg": ("facerec.base", "facerec.steps", "facerec.chains", *ABOVE_STEPS),
    "steps": ("facerec.chains", *ABOVE_STEPS),
    "data": ("facerec.steps", "facerec.chains", "facerec.models", "facerec.evaluation"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def faults(package, layer, name):
    top = name.partition(".")[0]
    if top.startswith("facerec") and top not in ("facerec", package):
        yield "another plugin, or the CLI"
    private = any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
    if private and top in ("facerec", "sklearn") and top != package:
        yield "a private name"
    if OWNERS.get(top, package) != package or top in ("pickle", "spams", "faiss"):
        yield "a library that does not belong here"
    if package == "facerec" and name.startswith(BARRED.get(layer, ())):
        yield "a higher layer"
    if (package, layer, top) == ("facerec", "kernels", "facerec") and ".kernels." not in name:
        yield "more than kernels"


def test_imports_flow_one_way():
    found = []
    for path in SOURCES:
        package, layer = path.with_suffix("").parts[
            len(path.parts) - path.parts[::-1].index("src") :
        ][:2]
        found += [
            (path.name, name, why) for name in imports(path) for why in faults(package, layer, name)
        ]
    assert len(SOURCES) > 50
    assert found == []


@pytest.mark.parametrize(
    "case",
    [
        ("facerec", "base", "facerec_jslr.JSLR"),
        ("facerec_jslr", "jslr", "facerec_baselines"),
        ("facerec_jslr", "jslr", "facerec.linalg._spectrum"),
        ("facerec", "kernels", "facerec.errors.DataError"),
        ("facerec", "data", "cv2"),
    ],
)
def test_the_rules_catch_a_breach(case):
    assert list(faults(*case))
