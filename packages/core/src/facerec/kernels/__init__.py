"""The numerical kernels that the methods run on: arrays in, arrays out.

All take float32 or float64, run on all cores, and compile once, when first called.
"""

import lazy_loader

# Names are listed in __init__.pyi and load on first use: naming a photo needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
