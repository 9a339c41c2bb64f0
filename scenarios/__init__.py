"""The scenario schema, the built-in scenarios, and running a study."""
