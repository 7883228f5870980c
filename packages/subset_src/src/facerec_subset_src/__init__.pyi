from .lmnn import LMNN as LMNN
from .subset_src import SubsetSRC as SubsetSRC
