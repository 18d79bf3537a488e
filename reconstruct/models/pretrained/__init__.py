"""Networks that have learnt from the world's rivers, and how each basin gets its own.

A network has no memory of its own. It reads the weather of the last days, running means of up to two
years, and the snow, soil and flows of three uncalibrated HBVs, which run on the basin's bands and ice. The
climate of twenty years gives further static values. Weather beyond the training range is read as the
nearest within it. The inputs have a version, which the weights name.

Each network takes 15,000 updates with Muon, on 16 days of each of 192 records. Wet days are drawn more often
and count less. The loss is the squared error in standard deviations of the record, with a term for low flows.
In an update, half of the records have their own embedding, about a quarter have their donors', and the rest
have none. Inputs that a user may lack are often hidden. In trials of one to three minutes on the corpus, this
design did better than LSTMs in gauged basins, and as well in ungauged ones.

In fine-tuning, the embedding starts from that of the basin's donors and is held near it, the more so the
shorter the record. The weights move only a little, because with longer steps they learn the record's noise.
Any further forcing variable or covariate gets weights of its own, for its value and for its 15-day mean.
Last, one ridge regression on the whole record refits the layer that gives the shares. In a check on 62
records left out of pretraining, it added 0.002 to the mean NSE, 0.005 in the Swiss ones, and 0.004 to the
NSE of square roots.

An ungauged basin takes a weighted mean of the embeddings of its 24 best donors. A donor's weight halves at 80
km, and falls with the difference in climate and size. Far from any donor, the static values decide alone. A
basin's own gauge is never its donor. A gauge of the training set is known by its place and area, or by its
station number nearby.

The 90% interval of an ungauged basin is a quantile regression on the errors of the records that were left out
of pretraining. It reads the flow and its changes, the basin's wetness and area, whether the basin has
attributes and donors, and the donors' own errors when they are taken for ungauged.

The networks read ``basins.attributes`` only under these names and units, which are those of CAMELS-US. A
value beyond the range of all training basins may be in other units, so it is not read, and a note says so.

- `slope_mean`, in m/km.
- `soil_depth_pelletier`, `soil_depth_statsgo` and `max_water_content`, in m.
- `soil_porosity`, `frac_forest` and `carbonate_rocks_frac`, as shares from 0 to 1.
- `sand_frac` and `clay_frac`, in percent.
- `soil_conductivity`, in cm/h.
- `lai_max` and `lai_diff`: the leaf area index of the highest month, and its excess over the lowest.
- `geol_permeability`, as log10 of m2.
"""
