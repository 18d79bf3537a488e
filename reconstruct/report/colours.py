"""Colours shared by the page and the figures. Most are Okabe and Ito's, for colour-blind readers."""

PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"]

COLOURS = {
    "simulated": "#0072b2",
    "raw": "#e69f00",
    "observed": "#1a1a1a",
    "neutral": "#555555",
    "band": "#a9d0ea",
    "rain": "#009e73",
    "snow": "#a8d8f5",
    "ice": "#7b3f8c",
    "trend": "#d55e00",
    "glue": "#cc79a7",
    "train": "#f2f2f0",
    "test": "#fdf0cf",
    "land": "#d9d2c3",
}

#: Scales that also differ in lightness: better or more is darker, and drier is brown.
SEQUENTIAL = ["#f6e96b", "#8fd06c", "#2fa58a", "#2d6e8e", "#403078"]
DIVERGING = ["#8c510a", "#d8b365", "#f2f0e8", "#5ab4ac", "#01665e"]
#: From the best grade to the worst, and then "untested" and "ungauged".
GRADED = ["#1f6fb2", "#8cc4e8", "#f2d45c", "#c9500a", "#ededed", "#26262e"]
#: What a gauge says of a trend.
VERDICT_COLOURS = {"confirmed": GRADED[0], "unverified": GRADED[4], "contradicted": GRADED[3]}

#: The map's backdrop.
TERRAIN = {
    "water": "#cfe3f0",
    "land": "#fbfaf4",
    "rivers": "#86b4d6",
    "states": "#b9b2b6",
    "borders": "#80707c",
}
