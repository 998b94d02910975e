"""The report's sections, each made from a result. One with nothing to show has no blocks."""
