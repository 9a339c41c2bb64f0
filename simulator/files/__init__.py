"""Users' files and data frames, read into a `Table`."""
