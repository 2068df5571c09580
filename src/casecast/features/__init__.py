"""What learners read: prefix features, the leak guard, bins and trees."""
