"""The property of each statement of `theory`. A module here has a list `PROPERTIES`."""
