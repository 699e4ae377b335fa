"""Statements, their proofs and the certificate checker."""
