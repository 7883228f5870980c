"""``python -m facerec`` runs the ``facerec`` command, which another package provides."""

import sys
from importlib.metadata import entry_points

if __name__ == "__main__":
    for script in entry_points(group="console_scripts", name="facerec"):
        sys.exit(script.load()(prog_name="facerec"))
    sys.exit("The facerec command is not installed. In a clone of facerec, run `pip install .`")
