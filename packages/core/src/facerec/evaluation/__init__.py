"""Comparing methods on the same splits, and repeating the experiments of papers."""

import lazy_loader

# Names are listed in __init__.pyi and load on first use, so that listing papers stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
