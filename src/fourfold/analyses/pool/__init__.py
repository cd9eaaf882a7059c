"""Pool centres, studies or readers into the typical value, and the range for a new one."""
