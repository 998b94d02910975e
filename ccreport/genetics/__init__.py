"""Everything that knows what a genotype is."""
