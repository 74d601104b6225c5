"""Reviews a change to Mesa: what it touches, and a campaign that is aimed there."""
