"""Users' files, read into tables of examples."""
