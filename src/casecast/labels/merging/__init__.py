"""Activities that are one step under several names."""
