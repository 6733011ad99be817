"""The ``mdgram`` command."""
