"""Small real tables, credited in data/README.md, and the book's simulated examples."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
