"""The types that fields, parameters and results may have."""
