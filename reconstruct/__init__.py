"""Century-long streamflow archives from reanalysis grids and short gauge records.

Each command is a thin call to one of the functions here, which load when they are first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
