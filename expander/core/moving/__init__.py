"""Moving back: a round, its phases, and the room that it wants."""
