"""What every route shares: the gate, access by role, error documents and paging."""
