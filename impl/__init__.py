"""The learners and critics that the statements are about."""
