"""Which nodes could move to better groups, the room that their pods need, and what keeps the rest."""
