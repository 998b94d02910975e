"""The validation package: from a plan to a folder that a reviewer can read, check and rerun."""
