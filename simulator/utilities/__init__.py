"""What each action is worth, given the label."""
