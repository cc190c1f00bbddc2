"""A model in a file: a zip of one JSON document and its arrays. docs/saving.md has the format."""
