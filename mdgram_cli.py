"""The arguments of the ``mdgram`` command."""
