"""Functions that draw a state or a fitted model on a matplotlib Axes, and return the Axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
