"""Jointly sparse locality regression (JSLR) for facerec."""

import lazy_loader

# Names are listed in __init__.pyi and load on first use, so that listing methods stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
