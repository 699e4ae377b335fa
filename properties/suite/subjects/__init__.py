"""The subjects of the default report and of the lessons: adapters for `impl`, and faulty versions."""
