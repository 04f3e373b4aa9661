"""Names, descriptions and the wording of reports."""
