"""The things whose passes are tested: Mesa builds and Python modules."""
