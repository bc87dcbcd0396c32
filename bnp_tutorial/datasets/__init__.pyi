from .mixtures import load_faithful as load_faithful
from .mixtures import load_galaxies as load_galaxies
from .mixtures import make_four_clusters as make_four_clusters
