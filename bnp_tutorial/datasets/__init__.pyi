from .mixtures import load_faithful as load_faithful
from .mixtures import load_galaxies as load_galaxies
from .mixtures import make_four_clusters as make_four_clusters
from .mixtures import make_sheared_clusters as make_sheared_clusters
from .relational import load_kinships as load_kinships
from .relational import load_nations as load_nations
from .relational import make_blocks as make_blocks
from .relational import make_purchases as make_purchases
