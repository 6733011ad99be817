"""Run folders and report archives."""
