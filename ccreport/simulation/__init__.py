"""The level and power of the tests by simulation, and so how many people a validation needs."""
