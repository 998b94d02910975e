"""R's side of the interface: its frames and fits in, and results as R holds them.

The R package and the live bridge both describe a fit with the same R code, and both end here.
"""
