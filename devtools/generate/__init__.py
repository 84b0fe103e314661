"""Write the files that are derived from others. Tests fail when one is out of date."""
