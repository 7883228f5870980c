from .lmnn import LMNN as LMNN
from .region_src import RegionSRC as RegionSRC
from .subset_src import SubsetSRC as SubsetSRC
