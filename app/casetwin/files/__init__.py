"""The one reader of files, and the schema that turns files and JSON into the same typed table."""
