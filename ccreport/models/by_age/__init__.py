"""Absolute risk by age: odds ratios joined to a registry's incidence and competing mortality."""
