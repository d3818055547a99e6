"""Report pages: their charts, and the templates that every page extends."""
