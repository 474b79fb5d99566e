"""All statistics: every route and report gets its numbers here."""
