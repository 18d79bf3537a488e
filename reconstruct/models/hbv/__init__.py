"""HBV-light (Seibert and Vis 2012) with glaciers that change, for many parameter sets at once."""
