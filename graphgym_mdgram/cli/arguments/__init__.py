"""Each command's arguments. These modules import nothing heavy, so help comes at once."""
