"""Small tools that know no metric and no token."""
