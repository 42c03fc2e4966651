"""Reports on runs and audits of data sets."""
