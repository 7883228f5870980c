from .jslr import JSLR as JSLR
