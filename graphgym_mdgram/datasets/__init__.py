"""Domains, benchmarks, downloads, generated graphs and sampling."""
