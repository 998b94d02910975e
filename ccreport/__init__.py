"""Population risks from case-control models, validated, checked by R and reported."""
