"""From a value and its influence to an interval: the design's variance, and resampling."""
