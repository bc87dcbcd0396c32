from .mixtures import load_faithful as load_faithful
from .mixtures import load_galaxies as load_galaxies
from .mixtures import make_four_clusters as make_four_clusters
from .mixtures import make_sheared_clusters as make_sheared_clusters
