"""Files and Python objects to a named graph; feature encoders; versioned, atomic stores."""
