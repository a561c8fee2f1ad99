"""Reports: results become `frames`, frames become `figures` and `prose`, and those a `page`."""
