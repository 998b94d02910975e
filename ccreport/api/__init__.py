"""The public verbs, and the result with its ways out. This layer joins validation, R and the report."""
