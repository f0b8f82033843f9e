"""From the memory and the policy to the view: automatic and manual holds, and the tiers."""
